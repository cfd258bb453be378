#include "opencl/queues.h"

#include <stdatomic.h>
#include <string.h>

#include "common/adapter.h"
#include "common/process.h"
#include "common/range_map.h"

enum { MAX_PROPERTIES = 32 };

/* A list of keys and values that ends with 0; of length 0 if the program gave none. */
struct properties {
    size_t length;
    cl_queue_properties words[MAX_PROPERTIES];
};

/* Stays until its address is used again, since a queue's events outlive the queue's release. */
struct queue {
    struct range address;
    struct queue_place place;
    bool hides_profiling;
    struct properties asked;
};

static struct range_map queues;
static uint64_t queue_count;
static _Atomic bool ever_hid_profiling;

static void remember(cl_command_queue handle, cl_device_id device, bool hides_profiling,
                     const struct properties *asked)
{
    struct queue *queue = handle ? adapter_allocate(sizeof(*queue)) : NULL;
    cl_command_queue_properties flags = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;

    if (!queue)
        return;
    queue->address = (struct range){(uintptr_t)handle, (uintptr_t)handle};
    queue->place.device = device_find(device);
    next.clGetCommandQueueInfo(handle, CL_QUEUE_PROPERTIES, sizeof(flags), &flags, NULL);
    queue->place.in_order = !(flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    queue->hides_profiling = hides_profiling;
    queue->asked = *asked;
    if (hides_profiling)
        ever_hid_profiling = true;
    process_lock();
    queue->place.stream = queue_count++;
    range_map_put(&queues, &queue->address);
    process_unlock();
}

struct queue_place queue_place_of(cl_command_queue queue)
{
    struct queue_place place = {NULL, TELEM_UNKNOWN, false};
    const struct queue *known;

    process_lock();
    known = range_map_find(&queues, (uintptr_t)queue);
    if (known)
        place = known->place;
    process_unlock();
    return place;
}

/* If so, fills `asked`, which may be NULL. */
static bool hides_profiling(cl_command_queue handle, struct properties *asked)
{
    const struct queue *queue;
    bool hides;

    process_lock();
    queue = range_map_find(&queues, (uintptr_t)handle);
    hides = queue && queue->hides_profiling;
    if (hides && asked)
        *asked = queue->asked;
    process_unlock();
    return hides;
}

static bool needs_forcing(cl_command_queue_properties flags)
{
    return !(flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE));
}

static cl_command_queue create_queue(cl_context context, cl_device_id device,
                                     cl_command_queue_properties flags, cl_int *error)
{
    const struct properties none = {0};
    cl_command_queue queue = NULL;
    bool forced;

    if (needs_forcing(flags))
        queue =
            next.clCreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE, error);
    forced = queue != NULL;
    /* The program gets the queue, or the error, that it would have got without us. */
    if (!forced)
        queue = next.clCreateCommandQueue(context, device, flags, error);
    remember(queue, device, forced, &none);
    return queue;
}

/* False if the list is too long to add a property to. */
static bool copy_properties(struct properties *copy, const cl_queue_properties *words)
{
    size_t length = 0;

    if (!words)
        return true;
    while (words[length])
        length += 2;
    if (length + 3 > MAX_PROPERTIES)
        return false;
    copy->length = length + 1;
    memcpy(copy->words, words, copy->length * sizeof(*words));
    return true;
}

/* The words past the list's end must be 0. False if there is nothing to force. */
static bool force_profiling(struct properties *properties)
{
    cl_queue_properties *pair = properties->words;

    while (pair[0] && pair[0] != CL_QUEUE_PROPERTIES)
        pair += 2;
    if (!needs_forcing(pair[1]))
        return false;
    pair[0] = CL_QUEUE_PROPERTIES;
    pair[1] |= CL_QUEUE_PROFILING_ENABLE;
    return true;
}

static cl_command_queue create_queue_with_properties(cl_context context, cl_device_id device,
                                                     const cl_queue_properties *words,
                                                     cl_int *error)
{
    struct properties asked = {0};
    bool copied = copy_properties(&asked, words);
    struct properties profiled = asked;
    cl_command_queue queue = NULL;
    bool forced;

    if (copied && force_profiling(&profiled))
        queue = next.clCreateCommandQueueWithProperties(context, device, profiled.words, error);
    forced = queue != NULL;
    if (!forced)
        queue = next.clCreateCommandQueueWithProperties(context, device, words, error);
    remember(queue, device, forced, &asked);
    return queue;
}

static cl_int get_queue_info(cl_command_queue queue, cl_command_queue_info name, size_t capacity,
                             void *value, size_t *size_ret)
{
    struct properties asked;
    cl_int status;

    if (name == CL_QUEUE_PROPERTIES_ARRAY && hides_profiling(queue, &asked)) {
        size_t size;

        /* Before OpenCL 3.0 the query is an error. */
        status = next.clGetCommandQueueInfo(queue, name, 0, NULL, &size);
        if (status != CL_SUCCESS)
            return status;
        return dispatch_answer(asked.words, asked.length * sizeof(*asked.words), capacity, value,
                               size_ret);
    }
    status = next.clGetCommandQueueInfo(queue, name, capacity, value, size_ret);
    if (status == CL_SUCCESS && name == CL_QUEUE_PROPERTIES && value &&
        hides_profiling(queue, NULL))
        *(cl_command_queue_properties *)value &=
            ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
    return status;
}

/* OpenCL 1.0 lets a program switch profiling later; from then on the setting is the program's. */
static cl_int set_queue_property(cl_command_queue handle, cl_command_queue_properties flags,
                                 cl_bool enable, cl_command_queue_properties *old_flags)
{
    cl_int status = next.clSetCommandQueueProperty(handle, flags, enable, old_flags);
    struct queue *queue;

    if (status != CL_SUCCESS)
        return status;
    process_lock();
    queue = range_map_find(&queues, (uintptr_t)handle);
    if (queue && (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE))
        queue->place.in_order = false;
    if (queue && queue->hides_profiling) {
        if (old_flags)
            *old_flags &= ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
        queue->hides_profiling = !(flags & CL_QUEUE_PROFILING_ENABLE);
    }
    process_unlock();
    return status;
}

static cl_int get_event_profiling_info(cl_event event, cl_profiling_info name, size_t capacity,
                                       void *value, size_t *size_ret)
{
    cl_command_queue queue = NULL;

    if (ever_hid_profiling)
        next.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &queue, NULL);
    if (queue && hides_profiling(queue, NULL))
        return CL_PROFILING_INFO_NOT_AVAILABLE;
    return next.clGetEventProfilingInfo(event, name, capacity, value, size_ret);
}

void queues_hook(cl_icd_dispatch *dispatch)
{
    dispatch->clCreateCommandQueue = create_queue;
    dispatch->clCreateCommandQueueWithProperties = create_queue_with_properties;
    dispatch->clGetCommandQueueInfo = get_queue_info;
    dispatch->clSetCommandQueueProperty = set_queue_property;
    dispatch->clGetEventProfilingInfo = get_event_profiling_info;
}
