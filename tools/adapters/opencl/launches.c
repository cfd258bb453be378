/* The calls that launch kernels. */
#include <stdatomic.h>
#include <stdlib.h>

#include "common/adapter.h"
#include "common/names.h"
#include "opencl/command.h"

static const char *const global_keys[MAX_DIMENSIONS + 1][MAX_DIMENSIONS + 1] = {
    {NULL}, {"global_x"}, {"global_x", "global_y"}, {"global_x", "global_y", "global_z"}};
static const char *const local_keys[MAX_DIMENSIONS + 1][MAX_DIMENSIONS + 1] = {
    {NULL}, {"local_x"}, {"local_x", "local_y"}, {"local_x", "local_y", "local_z"}};

enum { RECENT_KERNEL_BITS = 5 };

/* A released kernel's address comes back, so any release voids every entry. */
struct recent_kernel {
    cl_kernel kernel;
    uint64_t releases;
    uint16_t global_count;
    uint16_t local_count;
    telem_kernel handle;
};

static _Atomic uint64_t releases;
static _Thread_local struct recent_kernel recent_kernels[1U << RECENT_KERNEL_BITS];
static _Thread_local telem_kernel last_accepted;

static telem_kernel register_kernel(cl_kernel kernel, size_t global_count, size_t local_count)
{
    telem_kernel handle = {0};
    char buffer[NAME_SIZE];
    char *name;
    size_t size = 0;

    if (next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size) != CL_SUCCESS)
        return handle;
    name = size <= sizeof(buffer) ? buffer : adapter_allocate(size);
    if (name &&
        next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, size, name, NULL) == CL_SUCCESS)
        handle = telem_kernel_register(name_fit(name, buffer), NULL, global_keys[global_count],
                                       local_keys[local_count]);
    if (name != buffer)
        free(name);
    return handle;
}

static telem_kernel find_kernel(cl_kernel kernel, size_t global_count, size_t local_count)
{
    uint64_t hash = (uintptr_t)kernel * UINT64_C(0x9e3779b97f4a7c15);
    struct recent_kernel *recent = &recent_kernels[hash >> (64 - RECENT_KERNEL_BITS)];
    uint64_t releases_now = releases;

    if (recent->kernel != kernel || recent->releases != releases_now ||
        recent->global_count != global_count || recent->local_count != local_count ||
        !recent->handle.id)
        *recent = (struct recent_kernel){kernel, releases_now, (uint16_t)global_count,
                                         (uint16_t)local_count,
                                         register_kernel(kernel, global_count, local_count)};
    return recent->handle;
}

static cl_int release_kernel(cl_kernel kernel)
{
    /* First: once it is released, another thread may be given the same address. */
    releases++;
    return next.clReleaseKernel(kernel);
}

static void begin_call(struct command *call, cl_command_queue queue, telem_kernel kernel,
                       cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    /* Before the call, since some drivers run the kernel inside it. */
    telem_kernel_submitted(kernel);
    command_begin(call, queue, CL_FALSE, wait_count, wait_list, event);
    call->submission.kernel = kernel;
}

static void add_sizes(struct command *call, const size_t *sizes, size_t count)
{
    for (size_t dimension = 0; dimension < count; dimension++)
        call->submission.values[call->submission.value_count++] = sizes[dimension];
}

static cl_int end_call(struct command *call, cl_int status)
{
    if (!command_accepted(call, status)) {
        telem_kernel_submitted(last_accepted);
        return status;
    }
    last_accepted = call->submission.kernel;
    if (!last_accepted.id)
        adapter_count_errors("lost_launches", 1);
    command_launched(call);
    return status;
}

static cl_int enqueue_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                            const size_t *offset, const size_t *global, const size_t *local,
                            cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    size_t global_count = global && dimensions <= MAX_DIMENSIONS ? dimensions : 0;
    size_t local_count = local ? global_count : 0;
    struct command call;

    begin_call(&call, queue, find_kernel(kernel, global_count, local_count), wait_count, wait_list,
               event);
    add_sizes(&call, global, global_count);
    add_sizes(&call, local, local_count);
    return end_call(&call, next.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global,
                                                       local, wait_count, wait_list, call.event));
}

static cl_int enqueue_task(cl_command_queue queue, cl_kernel kernel, cl_uint wait_count,
                           const cl_event *wait_list, cl_event *event)
{
    const size_t one = 1;
    struct command call;

    begin_call(&call, queue, find_kernel(kernel, 1, 1), wait_count, wait_list, event);
    add_sizes(&call, &one, 1);
    add_sizes(&call, &one, 1);
    return end_call(&call, next.clEnqueueTask(queue, kernel, wait_count, wait_list, call.event));
}

static cl_int enqueue_native(cl_command_queue queue, void (*function)(void *), void *arguments,
                             size_t argument_size, cl_uint memory_count, const cl_mem *memories,
                             const void **memory_places, cl_uint wait_count,
                             const cl_event *wait_list, cl_event *event)
{
    struct command call;

    begin_call(&call, queue, telem_kernel_register("(native kernel)", NULL, NULL, NULL), wait_count,
               wait_list, event);
    return end_call(&call, next.clEnqueueNativeKernel(queue, function, arguments, argument_size,
                                                      memory_count, memories, memory_places,
                                                      wait_count, wait_list, call.event));
}

void launches_hook(cl_icd_dispatch *dispatch)
{
    dispatch->clEnqueueNDRangeKernel = enqueue_range;
    dispatch->clEnqueueTask = enqueue_task;
    dispatch->clEnqueueNativeKernel = enqueue_native;
    dispatch->clReleaseKernel = release_kernel;
}
