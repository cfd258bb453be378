#include "vulkan/executions.h"

#include <stdlib.h>

#include "common/adapter.h"
#include "common/process.h"
#include "vulkan/replay.h"

static bool has_spares(const struct execution *execution)
{
    return execution->commands && execution->commands->simultaneous;
}

static void return_spares(struct execution *execution)
{
    for (uint32_t i = 0; has_spares(execution) && i < execution->block_count; i++)
        block_return_spare(execution->blocks[i]);
    execution->block_count = 0;
}

void execution_drop_spares(struct execution *execution)
{
    if (!has_spares(execution))
        return;
    process_lock();
    return_spares(execution);
    process_unlock();
}

struct execution *execution_new(struct commands *commands, bool may_add)
{
    struct execution *execution =
        adapter_allocate(sizeof(*execution) + commands->block_count * sizeof(struct block *));

    if (!execution)
        return NULL;
    execution->commands = commands;
    if (commands->simultaneous && (commands->suspends || !may_add))
        return execution;
    for (uint32_t i = 0; i < commands->block_count; i++) {
        struct block *block = commands->blocks[i];

        if (commands->simultaneous)
            block = block_take_spare(commands->device, commands->family, block);
        if (!block) {
            execution_drop_spares(execution);
            break;
        }
        execution->blocks[execution->block_count++] = block;
    }
    return execution;
}

static void add_in_flight(const struct device *device, double launches)
{
    if (device->shown && launches != 0)
        telem_gauge_add(device->shown->in_flight, launches);
}

static void discard(struct device *device, struct execution *execution)
{
    return_spares(execution);
    if (execution->commands) {
        execution->commands->executions--;
        add_in_flight(device, -(double)execution->commands->dispatch_count);
    } else if (execution->label.kind == STEP_LABEL) {
        free(execution->label.label);
    }
    if (execution->late)
        telem_gauge_add(adapter_incomplete("records_late"), -1);
    free(execution);
}

static bool is_done(const struct execution *execution)
{
    for (uint32_t i = execution->block_count; i-- > 0;)
        /* Acquire: the readings must not be loaded before the device has written them. */
        if (!atomic_load_explicit(&execution->blocks[i]->readings->done, memory_order_acquire))
            return false;
    return true;
}

static void record_oldest(struct device *device, struct queue *queue, enum outcome outcome)
{
    struct execution *execution = STAILQ_FIRST(&queue->pending);

    STAILQ_REMOVE_HEAD(&queue->pending, link);
    replay_execution(device, queue, execution, outcome);
    discard(device, execution);
}

/* With `all`, nothing more will become done. */
static void collect_queue(struct device *device, struct queue *queue, bool all)
{
    while (!STAILQ_EMPTY(&queue->pending)) {
        bool done = is_done(STAILQ_FIRST(&queue->pending));

        if (!done && !all && !device->lost)
            break;
        record_oldest(device, queue, done ? OUTCOME_DONE : OUTCOME_LOST);
    }
}

static void collect(struct device *device)
{
    for (struct queue *queue = SLIST_FIRST(&device->queues); queue; queue = SLIST_NEXT(queue, link))
        collect_queue(device, queue, false);
}

void executions_add(struct device *device, struct queue *queue, struct executions *list)
{
    const struct origin origin = origin_with_site();
    uint64_t launches = 0;

    process_lock();
    /* First, or we might clear the mark of an execution that is done and not yet recorded. */
    collect(device);
    device->submissions++;
    queue->submissions++;
    for (struct execution *each = STAILQ_FIRST(list); each; each = STAILQ_NEXT(each, link)) {
        struct commands *commands = each->commands;

        for (uint32_t i = 0; i < each->block_count; i++)
            block_prepare(device, each->blocks[i]);
        each->origin = origin;
        each->submission = queue->submissions;
        if (commands->executions == 0)
            commands->queue = queue;
        else if (commands->queue != queue)
            commands->queue = NULL;
        commands->executions++;
        launches += commands->dispatch_count;
    }
    add_in_flight(device, (double)launches);
    STAILQ_CONCAT(&queue->pending, list);
    process_unlock();
}

void executions_withdraw(struct device *device, struct queue *queue)
{
    struct executions kept = STAILQ_HEAD_INITIALIZER(kept);
    struct execution *execution;

    process_lock();
    while ((execution = STAILQ_FIRST(&queue->pending))) {
        STAILQ_REMOVE_HEAD(&queue->pending, link);
        if (execution->submission == queue->submissions)
            discard(device, execution);
        else
            STAILQ_INSERT_TAIL(&kept, execution, link);
    }
    STAILQ_CONCAT(&queue->pending, &kept);
    process_unlock();
}

void executions_add_label(struct queue *queue, struct step step)
{
    struct execution *execution = queue ? adapter_allocate(sizeof(*execution)) : NULL;

    if (!execution) {
        free(step.kind == STEP_LABEL ? step.label : NULL);
        return;
    }
    execution->label = step;
    execution->origin = origin_here();
    process_lock();
    STAILQ_INSERT_TAIL(&queue->pending, execution, link);
    process_unlock();
}

VkResult executions_collect_after(struct device *device, VkResult result)
{
    process_lock();
    if (result == VK_ERROR_DEVICE_LOST && !device->lost) {
        device->lost = true;
        adapter_count_errors("device_lost", 1);
    }
    collect(device);
    process_unlock();
    return result;
}

void executions_collect(struct device *device)
{
    executions_collect_after(device, VK_SUCCESS);
}

/* Whether a dispatch or copy of the buffer comes before such a signal. */
static bool works_before(const struct commands *commands, bool *worked, uint64_t object,
                         uint32_t first, uint32_t count)
{
    if (!commands)
        return false;
    for (uint32_t i = 0; i < commands->step_count; i++) {
        const struct step *step = &commands->steps[i];

        if (step->kind == STEP_DISPATCH || step->kind == STEP_TRANSFER)
            *worked = true;
        if (*worked && step->kind == STEP_SIGNAL && step->signal.object == object &&
            step->signal.index - first < count)
            return true;
    }
    return false;
}

void executions_collect_signalled(struct device *device, uint64_t object, uint32_t first,
                                  uint32_t count)
{
    process_lock();
    collect(device);
    for (struct queue *queue = SLIST_FIRST(&device->queues); queue;
         queue = SLIST_NEXT(queue, link)) {
        struct execution *each = STAILQ_FIRST(&queue->pending);
        bool worked = false;

        while (each && !works_before(each->commands, &worked, object, first, count))
            each = STAILQ_NEXT(each, link);
        if (each && !each->late) {
            each->late = true;
            telem_gauge_add(adapter_incomplete("records_late"), 1);
        }
    }
    process_unlock();
}

void executions_settle(struct device *device, struct queue *idle)
{
    process_lock();
    for (struct queue *queue = SLIST_FIRST(&device->queues); queue; queue = SLIST_NEXT(queue, link))
        collect_queue(device, queue, !idle || queue == idle);
    process_unlock();
}

void executions_release(struct commands *commands)
{
    struct device *device = commands->device;

    collect(device);
    /* Only a device that was lost unseen, or a program that did not wait, leaves any. */
    for (struct queue *queue = SLIST_FIRST(&device->queues); queue && commands->executions;
         queue = SLIST_NEXT(queue, link)) {
        bool may_hold_some = !commands->queue || commands->queue == queue;

        while (may_hold_some && commands->executions && !STAILQ_EMPTY(&queue->pending))
            record_oldest(device, queue, OUTCOME_LOST);
    }
}

static void collect_at_exit(void)
{
    devices_visit(collect);
}

/* Once a driver is loaded, so that the handler runs before that driver's own. */
void executions_watch_exit(void)
{
    atexit(collect_at_exit);
}

static void abandon(struct device *device)
{
    for (struct queue *queue = SLIST_FIRST(&device->queues); queue; queue = SLIST_NEXT(queue, link))
        while (!STAILQ_EMPTY(&queue->pending))
            record_oldest(device, queue, OUTCOME_ABANDONED);
}

/*
 * A destructor runs after the program's exit handlers, which may still submit and wait, and before
 * libtelemetry's. The driver may be gone by now, so no block is read.
 */
__attribute__((destructor)) static void record_the_rest(void)
{
    devices_visit(abandon);
}
