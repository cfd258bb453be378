/* The calls in which the host waits: for a device, or for a build. */
#include "common/adapter.h"
#include "opencl/pending.h"

typedef void (*build_callback)(cl_program program, void *context);

static cl_int finish(cl_command_queue queue)
{
    telem_span span = telem_wait_begin(adapter_metrics.sync);
    cl_int status = next.clFinish(queue);

    adapter_end_call(&span, status == CL_SUCCESS);
    pending_hand_over();
    return status;
}

static cl_int wait_for_events(cl_uint count, const cl_event *events)
{
    telem_span span = telem_wait_begin(adapter_metrics.sync);
    cl_int status = next.clWaitForEvents(count, events);

    adapter_end_call(&span, status == CL_SUCCESS);
    if (status == CL_SUCCESS)
        pending_hand_over_events(count, events);
    else
        pending_hand_over();
    return status;
}

/* A program that polls until an event is complete has waited too, though it is no `sync`. */
static cl_int get_event_info(cl_event event, cl_event_info name, size_t capacity, void *value,
                             size_t *size_ret)
{
    cl_int status = next.clGetEventInfo(event, name, capacity, value, size_ret);

    if (status == CL_SUCCESS && name == CL_EVENT_COMMAND_EXECUTION_STATUS && value &&
        *(const cl_int *)value == CL_COMPLETE)
        pending_hand_over_events(1, &event);
    return status;
}

static cl_int build_program(cl_program program, cl_uint device_count, const cl_device_id *devices,
                            const char *options, build_callback notify, void *context)
{
    telem_span span = telem_span_begin(adapter_metrics.compile);
    cl_int status = next.clBuildProgram(program, device_count, devices, options, notify, context);

    adapter_end_call(&span, status == CL_SUCCESS);
    return status;
}

static cl_int compile_program(cl_program program, cl_uint device_count, const cl_device_id *devices,
                              const char *options, cl_uint header_count, const cl_program *headers,
                              const char **header_names, build_callback notify, void *context)
{
    telem_span span = telem_span_begin(adapter_metrics.compile);
    cl_int status = next.clCompileProgram(program, device_count, devices, options, header_count,
                                          headers, header_names, notify, context);

    adapter_end_call(&span, status == CL_SUCCESS);
    return status;
}

static cl_program link_program(cl_context owner, cl_uint device_count, const cl_device_id *devices,
                               const char *options, cl_uint input_count, const cl_program *inputs,
                               build_callback notify, void *context, cl_int *error)
{
    telem_span span = telem_span_begin(adapter_metrics.compile);
    cl_int status = CL_SUCCESS;
    cl_program program = next.clLinkProgram(owner, device_count, devices, options, input_count,
                                            inputs, notify, context, &status);

    adapter_end_call(&span, status == CL_SUCCESS);
    if (error)
        *error = status;
    return program;
}

void waits_hook(cl_icd_dispatch *dispatch)
{
    dispatch->clFinish = finish;
    dispatch->clWaitForEvents = wait_for_events;
    dispatch->clGetEventInfo = get_event_info;
    dispatch->clBuildProgram = build_program;
    dispatch->clCompileProgram = compile_program;
    dispatch->clLinkProgram = link_program;
}
