/* Scenes that print all that the program can see, to be compared with and without the adapter. */
#include <stdio.h>

#include "opencl_scenes.h"

#define SHOW(value) printf("%s = %lld\n", #value, (long long)(value))

static void show_queue(cl_command_queue target, cl_kernel kernel)
{
    cl_queue_properties words[8] = {0};
    cl_command_queue_properties flags = 0;
    size_t size = 0;
    cl_ulong time;
    cl_event event;

    SHOW(clGetCommandQueueInfo(target, CL_QUEUE_PROPERTIES, sizeof(flags), &flags, NULL));
    SHOW(flags);
    SHOW(clGetCommandQueueInfo(target, CL_QUEUE_PROPERTIES, 1, &flags, NULL));
    SHOW(clGetCommandQueueInfo(target, CL_QUEUE_PROPERTIES_ARRAY, sizeof(words), words, &size));
    SHOW(size);
    SHOW(words[0]);
    SHOW(words[1]);
    SHOW(clGetCommandQueueInfo(target, CL_QUEUE_PROPERTIES_ARRAY, 1, words, NULL));
    OK(launch(target, kernel, &event));
    OK(clWaitForEvents(1, &event));
    OK(clReleaseCommandQueue(target));
    SHOW(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(time), &time, NULL));
    OK(clReleaseEvent(event));
}

/* While the launch is held back, the driver's own references to its event stand still. */
static void show_event_references(cl_kernel kernel)
{
    cl_event gate = clCreateUserEvent(context, NULL);
    cl_uint references = 0;
    cl_event event;

    OK(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
    OK(launch(queue, kernel, &event));
    OK(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof(references), &references, NULL));
    SHOW(references);
    OK(clReleaseEvent(event));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
}

void play_behaviour(void)
{
    const cl_queue_properties lists[][3] = {
        {0},
        {CL_QUEUE_PROPERTIES, 0, 0},
        {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0},
        {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0},
    };
    cl_kernel kernel;

    open_device();
    kernel = make_kernel("increment");
    show_queue(clCreateCommandQueue(context, device, 0, NULL), kernel);
    show_queue(clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL), kernel);
    show_queue(clCreateCommandQueueWithProperties(context, device, NULL, NULL), kernel);
    for (size_t index = 0; index < sizeof(lists) / sizeof(*lists); index++)
        show_queue(clCreateCommandQueueWithProperties(context, device, lists[index], NULL), kernel);
    show_event_references(kernel);
    SHOW(first_cell());
}

void play_failures(void)
{
    const cl_queue_properties unknown[] = {0x7777, 1, 0};
    const size_t global = 10;
    const size_t local = 1 << 30;
    char host[200] = {0};
    cl_event event = NULL;
    cl_int error = 0;
    cl_kernel kernel;
    cl_mem buffer;

    open_device();
    kernel = make_kernel("increment");
    buffer = make_buffer(100);
    SHOW(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, &event));
    SHOW(event == NULL);
    SHOW(clEnqueueNDRangeKernel(queue, kernel, 9, NULL, &global, NULL, NO_EVENTS));
    SHOW(launch(NULL, kernel, NULL));
    SHOW(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof(host), host, NO_EVENTS));
    SHOW(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof(host), host, NO_EVENTS));
    SHOW(clEnqueueReadImage(queue, buffer, CL_TRUE, NULL, NULL, 0, 0, host, NO_EVENTS));
    SHOW(clEnqueueCopyBuffer(queue, buffer, buffer, 0, 0, sizeof(host), NO_EVENTS));
    SHOW(!clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, 200, NO_EVENTS, &error));
    SHOW(error);
    SHOW(clEnqueueUnmapMemObject(queue, buffer, host, NO_EVENTS));
    SHOW(!clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 100, NULL, &error));
    SHOW(error);
    SHOW(!clCreateCommandQueueWithProperties(context, device, unknown, &error));
    SHOW(error);
    SHOW(!clCreateCommandQueue(context, device, 1 << 20, &error));
    SHOW(error);
    SHOW(clFinish(NULL));
    SHOW(clWaitForEvents(0, NULL));
    SHOW(clGetEventProfilingInfo(NULL, CL_PROFILING_COMMAND_END, 0, NULL, NULL));
    SHOW(clBuildProgram(program_from("not a program"), 0, NULL, NULL, NULL, NULL));
    SHOW(!clLinkProgram(context, 0, NULL, NULL, 0, NULL, NULL, NULL, &error));
    SHOW(error);
}

void play_builds(void)
{
    cl_program part;

    open_device();
    make_kernel("increment");
    part = program_from("kernel void nothing(void) {}");
    OK(clCompileProgram(part, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    REQUIRE(clLinkProgram(context, 0, NULL, NULL, 1, &part, NULL, NULL, NULL));
}
