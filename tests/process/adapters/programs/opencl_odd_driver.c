/*
 * A layer that makes PoCL behave as other drivers do. Timestamps become SKEW_OFFSET + time *
 * SKEW_RATE. With LATE_CALLBACKS, an event's callback comes only when 64 more have been set. With
 * COUNT_QUESTIONS, it prints at exit how often it was asked about an event. It has Intel's unified
 * shared memory, made of SVM, and a command that no layer knows.
 */
#include <CL/cl_layer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const cl_icd_dispatch *next;
static cl_ulong offset;
static double rate;
static _Atomic long questions;

static cl_int get_profiling_info(cl_event event, cl_profiling_info name, size_t size, void *value,
                                 size_t *size_ret)
{
    cl_int status = next->clGetEventProfilingInfo(event, name, size, value, size_ret);
    cl_ulong *time = value;

    if (status == CL_SUCCESS && time)
        *time = offset + (cl_ulong)((double)*time * rate);
    return status;
}

static cl_int get_event_info(cl_event event, cl_event_info name, size_t size, void *value,
                             size_t *size_ret)
{
    questions++;
    return next->clGetEventInfo(event, name, size, value, size_ret);
}

__attribute__((destructor)) static void print_questions(void)
{
    if (questions)
        printf("%ld\n", questions);
}

typedef void event_callback(cl_event event, cl_int status, void *context);

static cl_int set_callback_late(cl_event event, cl_int status, event_callback *function,
                                void *context)
{
    static struct late {
        cl_event event;
        event_callback *function;
        void *context;
    } kept[64];
    static size_t count;
    struct late *late = &kept[count++ % 64];

    if (late->event) {
        next->clSetEventCallback(late->event, status, late->function, late->context);
        next->clReleaseEvent(late->event);
    }
    *late = (struct late){event, function, context};
    return next->clRetainEvent(event);
}

static void *allocate_on_host(cl_context context, const cl_properties *properties, size_t size,
                              cl_uint alignment, cl_int *error)
{
    (void)properties;
    *error = CL_SUCCESS;
    return next->clSVMAlloc(context, CL_MEM_READ_WRITE, size, alignment);
}

static void *allocate_on_device(cl_context context, cl_device_id device,
                                const cl_properties *properties, size_t size, cl_uint alignment,
                                cl_int *error)
{
    (void)device;
    return allocate_on_host(context, properties, size, alignment, error);
}

static cl_int free_memory(cl_context context, void *pointer)
{
    next->clSVMFree(context, pointer);
    return CL_SUCCESS;
}

static void *get_extension(cl_platform_id platform, const char *name)
{
    const struct {
        const char *name;
        void *function;
    } own[] = {
        {"clHostMemAllocINTEL", (void *)allocate_on_host},
        {"clDeviceMemAllocINTEL", (void *)allocate_on_device},
        {"clSharedMemAllocINTEL", (void *)allocate_on_device},
        {"clMemFreeINTEL", (void *)free_memory},
        {"clEnqueueMemcpyINTEL", (void *)next->clEnqueueSVMMemcpy},
        {"clEnqueueMemFillINTEL", (void *)next->clEnqueueSVMMemFill},
        {"clSetKernelArgMemPointerINTEL", (void *)next->clSetKernelArgSVMPointer},
        {"clEnqueueReadRectangleODD", (void *)next->clEnqueueReadBufferRect},
        {"clEnqueueMigrateMemINTEL", (void *)next->clEnqueueSVMMigrateMem},
    };

    for (size_t index = 0; index < sizeof(own) / sizeof(*own); index++)
        if (strcmp(own[index].name, name) == 0)
            return own[index].function;
    return next->clGetExtensionFunctionAddressForPlatform(platform, name);
}

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                      size_t *param_value_size_ret)
{
    if (param_name != CL_LAYER_API_VERSION || param_value_size < sizeof(cl_layer_api_version))
        return CL_INVALID_VALUE;
    *(cl_layer_api_version *)param_value = CL_LAYER_API_VERSION_100;
    if (param_value_size_ret)
        *param_value_size_ret = sizeof(cl_layer_api_version);
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                   cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    static cl_icd_dispatch dispatch = {.clGetEventProfilingInfo = get_profiling_info,
                                       .clGetExtensionFunctionAddressForPlatform = get_extension};
    const char *offset_text = getenv("SKEW_OFFSET");
    const char *rate_text = getenv("SKEW_RATE");

    (void)num_entries;
    offset = offset_text ? strtoull(offset_text, NULL, 10) : 0;
    rate = rate_text ? strtod(rate_text, NULL) : 1;
    if (getenv("LATE_CALLBACKS"))
        dispatch.clSetEventCallback = set_callback_late;
    if (getenv("COUNT_QUESTIONS"))
        dispatch.clGetEventInfo = get_event_info;
    next = target_dispatch;
    *num_entries_ret = sizeof(dispatch) / sizeof(void *);
    *layer_dispatch_ret = &dispatch;
    return CL_SUCCESS;
}
