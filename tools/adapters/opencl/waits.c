#include "opencl/waits.h"

#include "common/adapter.h"
#include "opencl/pending.h"

typedef void (*build_callback)(cl_program program, void *context);

telem_span wait_begin(cl_bool blocking)
{
    return blocking ? telem_span_begin(adapter_metrics.sync) : (telem_span){0};
}

bool wait_end(telem_span *span, cl_int status)
{
    if (span->id && status == CL_SUCCESS)
        pending_note_wait();
    adapter_end_call(span, status == CL_SUCCESS);
    return status == CL_SUCCESS;
}

static cl_int finish(cl_command_queue queue)
{
    telem_span span = wait_begin(CL_TRUE);
    cl_int status = next.clFinish(queue);

    wait_end(&span, status);
    return status;
}

static cl_int wait_for_events(cl_uint count, const cl_event *events)
{
    telem_span span = wait_begin(CL_TRUE);
    cl_int status = next.clWaitForEvents(count, events);

    wait_end(&span, status);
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
    dispatch->clBuildProgram = build_program;
    dispatch->clCompileProgram = compile_program;
    dispatch->clLinkProgram = link_program;
}
