/* Scenes on a queue that runs its commands in any order. */
#include "opencl_scenes.h"

enum { MANY = 2000 };

static cl_command_queue unordered;
static cl_kernel kernel;

static void open_unordered(void)
{
    open_device();
    kernel = make_kernel("increment");
    unordered = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    REQUIRE(unordered);
}

static cl_event launch_after(cl_command_queue target, cl_uint count, const cl_event *earlier)
{
    const size_t global = CELLS;
    const size_t local = 16;
    cl_event event;

    OK(clEnqueueNDRangeKernel(target, kernel, 1, NULL, &global, &local, count, earlier, &event));
    return event;
}

enum way { FORWARDS, BACKWARDS, IN_A_CHAIN, BY_READING };

/* Each launch is held back until its turn. */
static void await_one_by_one(enum way way)
{
    static cl_event gates[MANY];
    static cl_event launches[MANY];
    cl_mem result;
    char byte;

    open_unordered();
    result = make_buffer(1);
    for (size_t i = 0; i < MANY; i++) {
        cl_event earlier[2] = {clCreateUserEvent(context, NULL), i ? launches[i - 1] : NULL};

        gates[i] = earlier[0];
        launches[i] = launch_after(unordered, way == IN_A_CHAIN && i ? 2 : 1, earlier);
    }
    for (size_t turn = 0; turn < MANY; turn++) {
        size_t i = way == BACKWARDS ? MANY - 1 - turn : turn;
        cl_event awaited = launches[i];

        OK(clSetUserEventStatus(gates[i], CL_COMPLETE));
        /* Not a blocking read, for which PoCL finishes the whole queue. */
        if (way == BY_READING)
            OK(clEnqueueReadBuffer(unordered, result, CL_FALSE, 0, 1, &byte, 1, &launches[i],
                                   &awaited));
        OK(clWaitForEvents(1, &awaited));
    }
}

void play_awaited_forwards(void)
{
    await_one_by_one(FORWARDS);
}

void play_awaited_backwards(void)
{
    await_one_by_one(BACKWARDS);
}

void play_awaited_in_a_chain(void)
{
    await_one_by_one(IN_A_CHAIN);
}

void play_awaited_by_reading(void)
{
    await_one_by_one(BY_READING);
}

static void await(cl_event event)
{
    OK(clWaitForEvents(1, &event));
    scene_pause();
}

/* The first wait covers one launch, and each of the others two. */
void play_covered(void)
{
    cl_event first;
    cl_event marker;

    open_unordered();
    await(launch_after(unordered, 0, NULL));

    first = launch_after(unordered, 0, NULL);
    await(launch_after(unordered, 1, &first));

    first = launch_after(unordered, 0, NULL);
    await(launch_after(queue, 1, &first));

    first = launch_after(unordered, 0, NULL);
    first = launch_after(unordered, 1, &first);
    OK(clEnqueueMarkerWithWaitList(unordered, 1, &first, &marker));
    await(marker);

    first = launch_after(unordered, 0, NULL);
    OK(clEnqueueBarrierWithWaitList(unordered, 1, &first, NULL));
    await(launch_after(unordered, 0, NULL));
}
