#include "opencl/order.h"

#include <CL/cl_ext.h>

/* Whether any out-of-order queue has been given a barrier. */
static _Atomic bool has_barriers;

/* 0 if the driver does not say. */
static cl_command_type type_of(cl_event event)
{
    cl_command_type type = 0;

    next.clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof(type), &type, NULL);
    return type;
}

static bool is_recorded(cl_command_type type)
{
    switch (type) {
    case CL_COMMAND_NDRANGE_KERNEL:
    case CL_COMMAND_TASK:
    case CL_COMMAND_NATIVE_KERNEL:
    case CL_COMMAND_READ_BUFFER:
    case CL_COMMAND_READ_BUFFER_RECT:
    case CL_COMMAND_READ_IMAGE:
    case CL_COMMAND_WRITE_BUFFER:
    case CL_COMMAND_WRITE_BUFFER_RECT:
    case CL_COMMAND_WRITE_IMAGE:
    case CL_COMMAND_COPY_BUFFER:
    case CL_COMMAND_COPY_BUFFER_RECT:
    case CL_COMMAND_COPY_BUFFER_TO_IMAGE:
    case CL_COMMAND_COPY_IMAGE:
    case CL_COMMAND_COPY_IMAGE_TO_BUFFER:
    case CL_COMMAND_FILL_BUFFER:
    case CL_COMMAND_FILL_IMAGE:
    case CL_COMMAND_SVM_MEMCPY:
    case CL_COMMAND_SVM_MEMFILL:
    case CL_COMMAND_MEMCPY_INTEL:
    case CL_COMMAND_MEMFILL_INTEL:
        return true;
    default:
        return false;
    }
}

bool order_follows_any(const struct queue_place *place, cl_uint wait_count,
                       const cl_event *wait_list)
{
    if (place->in_order || place->stream == TELEM_UNKNOWN || has_barriers)
        return true;
    for (cl_uint i = 0; i < wait_count; i++) {
        cl_command_type type = type_of(wait_list[i]);

        if (type != CL_COMMAND_USER && !is_recorded(type))
            return true;
    }
    return false;
}

bool order_is_known(cl_event event)
{
    return is_recorded(type_of(event));
}

static void note_barrier(cl_command_queue queue)
{
    if (!queue_place_of(queue).in_order)
        has_barriers = true;
}

static cl_int enqueue_barrier(cl_command_queue queue)
{
    note_barrier(queue);
    return next.clEnqueueBarrier(queue);
}

static cl_int enqueue_barrier_with_list(cl_command_queue queue, cl_uint wait_count,
                                        const cl_event *wait_list, cl_event *event)
{
    note_barrier(queue);
    return next.clEnqueueBarrierWithWaitList(queue, wait_count, wait_list, event);
}

static cl_int enqueue_wait(cl_command_queue queue, cl_uint wait_count, const cl_event *wait_list)
{
    note_barrier(queue);
    return next.clEnqueueWaitForEvents(queue, wait_count, wait_list);
}

void order_hook(cl_icd_dispatch *dispatch)
{
    dispatch->clEnqueueBarrier = enqueue_barrier;
    dispatch->clEnqueueBarrierWithWaitList = enqueue_barrier_with_list;
    dispatch->clEnqueueWaitForEvents = enqueue_wait;
}
