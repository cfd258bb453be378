/* Queues and their submissions. */
#include <stdlib.h>

#include "common/adapter.h"
#include "common/process.h"
#include "vulkan/commands.h"
#include "vulkan/executions.h"
#include "vulkan/queues.h"
#include "vulkan/replay.h"

/* One call of the program's. */
struct submission {
    struct device *device;
    struct queue *queue;
    struct executions executions;
    uint32_t buffer_count;
    size_t keeper_count;
    telem_kernel last_kernel;
    bool without_marks; /* some execution will leave no mark to wait for */
    /* While the call is rewritten: */
    const struct execution *upcoming;
    uint32_t position;
};

static struct shared_counter submissions = {
    .name = "submissions", .help = "Calls that submitted work to a device's queue"};

static struct queue *find_queue(struct device *device, VkQueue handle)
{
    struct queue *queue = SLIST_FIRST(&device->queues);

    while (queue && queue->handle != handle)
        queue = SLIST_NEXT(queue, link);
    return queue;
}

static struct queue *add_queue(struct device *device, VkQueue handle)
{
    static uint32_t streams;
    struct queue *queue = adapter_allocate(sizeof(*queue));

    if (!queue)
        return NULL;
    queue->handle = handle;
    queue->stream = streams++;
    STAILQ_INIT(&queue->pending);
    SLIST_INSERT_HEAD(&device->queues, queue, link);
    return queue;
}

struct queue *queue_of(struct device *device, VkQueue handle)
{
    struct queue *queue;

    process_lock();
    queue = find_queue(device, handle);
    if (!queue)
        queue = add_queue(device, handle);
    process_unlock();
    return queue;
}

void queues_destroy(struct device *device)
{
    while (!SLIST_EMPTY(&device->queues)) {
        struct queue *queue = SLIST_FIRST(&device->queues);

        SLIST_REMOVE_HEAD(&device->queues, link);
        labels_free(&queue->own_labels);
        labels_free(&queue->buffer_labels);
        free(queue);
    }
}

static void begin(struct submission *submission, VkQueue handle)
{
    *submission = (struct submission){.device = device_of(handle)};
    submission->queue = queue_of(submission->device, handle);
    STAILQ_INIT(&submission->executions);
}

static uint32_t keepers_of(const struct execution *execution)
{
    return execution->commands->simultaneous ? execution->block_count : 0;
}

static void add_buffer(struct submission *submission, VkCommandBuffer handle, bool may_add)
{
    struct commands *commands = commands_of(handle);
    uint32_t position = submission->buffer_count++;
    struct execution *execution =
        submission->queue && commands->step_count ? execution_new(commands, may_add) : NULL;

    if (!execution)
        return;
    execution->position = position;
    STAILQ_INSERT_TAIL(&submission->executions, execution, link);
    submission->keeper_count += keepers_of(execution);
    if (execution->block_count == 0)
        submission->without_marks = true;
    if (commands->last_dispatched.id)
        submission->last_kernel = commands->last_dispatched;
}

/* Room for the rewritten call. Without it the call goes as it is, and has no keepers. */
static void *begin_rewriting(struct submission *submission, size_t size)
{
    void *room = adapter_allocate(size);

    submission->upcoming = STAILQ_FIRST(&submission->executions);
    if (room)
        return room;
    for (struct execution *each = STAILQ_FIRST(&submission->executions); each;
         each = STAILQ_NEXT(each, link))
        execution_drop_spares(each);
    return NULL;
}

/* Moves on by one of the program's buffers. Returns how many keepers follow it, in `spares`. */
static uint32_t next_keepers(struct submission *submission, struct block *const **spares)
{
    const struct execution *execution = submission->upcoming;
    uint32_t position = submission->position++;

    if (!execution || execution->position != position)
        return 0;
    submission->upcoming = STAILQ_NEXT(execution, link);
    *spares = execution->blocks;
    return keepers_of(execution);
}

static const struct calls *hand_over(struct submission *submission)
{
    /* Before the call, since some drivers run the work inside it. */
    telem_kernel_submitted(submission->last_kernel);
    if (submission->queue)
        executions_add(submission->device, submission->queue, &submission->executions);
    return &submission->device->next;
}

/* A submission that loses the device may have run, so it counts. Any other failure ran nothing. */
static VkResult end(struct submission *submission, VkResult result)
{
    if (result == VK_SUCCESS || result == VK_ERROR_DEVICE_LOST)
        shared_counter_add(&submissions, 1, telem_span_path());
    else if (submission->queue)
        executions_withdraw(submission->device, submission->queue);
    if (submission->without_marks || result != VK_SUCCESS)
        executions_collect_after(submission->device, result);
    return result;
}

static VkSubmitInfo *rewrite(struct submission *submission, uint32_t count,
                             const VkSubmitInfo *batches)
{
    size_t buffer_count = submission->buffer_count + submission->keeper_count;
    VkSubmitInfo *copies = begin_rewriting(submission, count * sizeof(*copies) +
                                                           buffer_count * sizeof(VkCommandBuffer));
    VkCommandBuffer *out;

    if (!copies)
        return NULL;
    out = (VkCommandBuffer *)(copies + count);
    for (uint32_t batch = 0; batch < count; batch++) {
        copies[batch] = batches[batch];
        copies[batch].pCommandBuffers = out;
        for (uint32_t i = 0; i < batches[batch].commandBufferCount; i++) {
            struct block *const *spares = NULL;
            uint32_t keepers = next_keepers(submission, &spares);

            *out++ = batches[batch].pCommandBuffers[i];
            for (uint32_t keeper = 0; keeper < keepers; keeper++)
                *out++ = spares[keeper]->keeper;
            copies[batch].commandBufferCount += keepers;
        }
    }
    return copies;
}

static VkResult submit(VkQueue handle, uint32_t count, const VkSubmitInfo *batches, VkFence fence)
{
    struct submission submission;
    VkSubmitInfo *rewritten;
    VkResult result;

    begin(&submission, handle);
    for (uint32_t batch = 0; batch < count; batch++) {
        /* That structure has a mask for each buffer, so their number must stay. */
        bool may_add =
            !chain_find(batches[batch].pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO);

        for (uint32_t i = 0; i < batches[batch].commandBufferCount; i++)
            add_buffer(&submission, batches[batch].pCommandBuffers[i], may_add);
    }
    rewritten = submission.keeper_count ? rewrite(&submission, count, batches) : NULL;
    result =
        hand_over(&submission)->QueueSubmit(handle, count, rewritten ? rewritten : batches, fence);
    free(rewritten);
    return end(&submission, result);
}

/* A semaphore that is signalled at an early stage would end a wait before our marks are set. */
static VkSubmitInfo2 *rewrite2(struct submission *submission, uint32_t count,
                               const VkSubmitInfo2 *batches, size_t signal_count)
{
    size_t buffer_count = submission->buffer_count + submission->keeper_count;
    VkSubmitInfo2 *copies = begin_rewriting(
        submission, count * sizeof(*copies) + signal_count * sizeof(VkSemaphoreSubmitInfo) +
                        buffer_count * sizeof(VkCommandBufferSubmitInfo));
    VkSemaphoreSubmitInfo *signals;
    VkCommandBufferSubmitInfo *out;

    if (!copies)
        return NULL;
    signals = (VkSemaphoreSubmitInfo *)(copies + count);
    out = (VkCommandBufferSubmitInfo *)(signals + signal_count);
    for (uint32_t batch = 0; batch < count; batch++) {
        copies[batch] = batches[batch];
        copies[batch].pSignalSemaphoreInfos = signals;
        copies[batch].pCommandBufferInfos = out;
        for (uint32_t i = 0; i < batches[batch].signalSemaphoreInfoCount; i++) {
            *signals = batches[batch].pSignalSemaphoreInfos[i];
            signals->stageMask = VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT;
            signals++;
        }
        for (uint32_t i = 0; i < batches[batch].commandBufferInfoCount; i++) {
            struct block *const *spares = NULL;
            uint32_t keepers = next_keepers(submission, &spares);

            *out++ = batches[batch].pCommandBufferInfos[i];
            for (uint32_t keeper = 0; keeper < keepers; keeper++)
                *out++ = (VkCommandBufferSubmitInfo){
                    .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO,
                    .commandBuffer = spares[keeper]->keeper};
            copies[batch].commandBufferInfoCount += keepers;
        }
    }
    return copies;
}

static VkResult submit2(VkQueue handle, uint32_t count, const VkSubmitInfo2 *batches, VkFence fence)
{
    struct submission submission;
    VkSubmitInfo2 *rewritten = NULL;
    size_t signal_count = 0;
    VkResult result;

    begin(&submission, handle);
    for (uint32_t batch = 0; batch < count; batch++) {
        signal_count += batches[batch].signalSemaphoreInfoCount;
        for (uint32_t i = 0; i < batches[batch].commandBufferInfoCount; i++)
            add_buffer(&submission, batches[batch].pCommandBufferInfos[i].commandBuffer, true);
    }
    if (submission.keeper_count || signal_count)
        rewritten = rewrite2(&submission, count, batches, signal_count);
    result =
        hand_over(&submission)->QueueSubmit2(handle, count, rewritten ? rewritten : batches, fence);
    free(rewritten);
    return end(&submission, result);
}

void queues_hook(struct calls *hooks)
{
    shared_counter_register(&submissions);
    hooks->QueueSubmit = submit;
    hooks->QueueSubmit2 = submit2;
}
