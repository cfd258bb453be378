/* The calls by which the host learns that work has ended. Each records that work as it returns. */
#include "common/adapter.h"
#include "vulkan/commands.h"
#include "vulkan/executions.h"
#include "vulkan/queues.h"

/* A wait of no time is a poll. */
static telem_span begin_wait(uint64_t timeout_ns)
{
    return timeout_ns ? telem_wait_begin(adapter_metrics.sync) : (telem_span){0};
}

/* The host has also waited if the time ran out. */
static VkResult end_wait(struct device *device, telem_span *span, VkResult result)
{
    adapter_end_call(span, result >= VK_SUCCESS || result == VK_ERROR_DEVICE_LOST);
    return executions_collect_after(device, result);
}

static VkResult wait_for_fences(VkDevice handle, uint32_t count, const VkFence *fences,
                                VkBool32 all, uint64_t timeout_ns)
{
    struct device *device = device_of(handle);
    telem_span span = begin_wait(timeout_ns);

    return end_wait(device, &span,
                    device->next.WaitForFences(handle, count, fences, all, timeout_ns));
}

static VkResult wait_for_semaphores(VkDevice handle, const VkSemaphoreWaitInfo *info,
                                    uint64_t timeout_ns)
{
    struct device *device = device_of(handle);
    telem_span span = begin_wait(timeout_ns);

    return end_wait(device, &span, device->next.WaitSemaphores(handle, info, timeout_ns));
}

static VkResult wait_for_queue(VkQueue handle)
{
    struct device *device = device_of(handle);
    struct queue *queue = queue_of(device, handle);
    telem_span span = begin_wait(UINT64_MAX);
    VkResult result = end_wait(device, &span, device->next.QueueWaitIdle(handle));

    if (queue && result == VK_SUCCESS)
        executions_settle(device, queue);
    return result;
}

static VkResult wait_for_device(VkDevice handle)
{
    struct device *device = device_of(handle);
    telem_span span = begin_wait(UINT64_MAX);
    VkResult result = end_wait(device, &span, device->next.DeviceWaitIdle(handle));

    if (result == VK_SUCCESS)
        executions_settle(device, NULL);
    return result;
}

static VkResult poll_fence(VkDevice handle, VkFence fence)
{
    struct device *device = device_of(handle);

    return executions_collect_after(device, device->next.GetFenceStatus(handle, fence));
}

static VkResult poll_semaphore(VkDevice handle, VkSemaphore semaphore, uint64_t *value)
{
    struct device *device = device_of(handle);

    return executions_collect_after(
        device, device->next.GetSemaphoreCounterValue(handle, semaphore, value));
}

static VkResult poll_event(VkDevice handle, VkEvent event)
{
    struct device *device = device_of(handle);
    VkResult result = executions_collect_after(device, device->next.GetEventStatus(handle, event));

    if (result == VK_EVENT_SET)
        executions_collect_signalled(device, (uint64_t)event, 0, 1);
    return result;
}

static VkResult get_queries(VkDevice handle, VkQueryPool pool, uint32_t first, uint32_t count,
                            size_t size, void *data, VkDeviceSize stride, VkQueryResultFlags flags)
{
    struct device *device = device_of(handle);
    telem_span span = begin_wait(flags & VK_QUERY_RESULT_WAIT_BIT ? UINT64_MAX : 0);
    VkResult result = end_wait(
        device, &span,
        device->next.GetQueryPoolResults(handle, pool, first, count, size, data, stride, flags));

    if (result == VK_SUCCESS && !(flags & VK_QUERY_RESULT_PARTIAL_BIT))
        executions_collect_signalled(device, (uint64_t)pool, first, count);
    return result;
}

static const struct calls *note_signal(VkCommandBuffer handle, uint64_t object, uint32_t index)
{
    struct commands *commands = commands_of(handle);

    commands_note(commands, (struct step){.kind = STEP_SIGNAL, .signal = {object, index}});
    return commands->next;
}

static void set_event(VkCommandBuffer handle, VkEvent event, VkPipelineStageFlags stages)
{
    note_signal(handle, (uint64_t)event, 0)->CmdSetEvent(handle, event, stages);
}

static void set_event2(VkCommandBuffer handle, VkEvent event, const VkDependencyInfo *info)
{
    note_signal(handle, (uint64_t)event, 0)->CmdSetEvent2(handle, event, info);
}

static void write_timestamp(VkCommandBuffer handle, VkPipelineStageFlagBits stage, VkQueryPool pool,
                            uint32_t query)
{
    note_signal(handle, (uint64_t)pool, query)->CmdWriteTimestamp(handle, stage, pool, query);
}

static void write_timestamp2(VkCommandBuffer handle, VkPipelineStageFlags2 stage, VkQueryPool pool,
                             uint32_t query)
{
    note_signal(handle, (uint64_t)pool, query)->CmdWriteTimestamp2(handle, stage, pool, query);
}

static void end_query(VkCommandBuffer handle, VkQueryPool pool, uint32_t query)
{
    note_signal(handle, (uint64_t)pool, query)->CmdEndQuery(handle, pool, query);
}

void waits_hook(struct calls *hooks)
{
    hooks->WaitForFences = wait_for_fences;
    hooks->WaitSemaphores = wait_for_semaphores;
    hooks->QueueWaitIdle = wait_for_queue;
    hooks->DeviceWaitIdle = wait_for_device;
    hooks->GetFenceStatus = poll_fence;
    hooks->GetSemaphoreCounterValue = poll_semaphore;
    hooks->GetEventStatus = poll_event;
    hooks->GetQueryPoolResults = get_queries;
    hooks->CmdSetEvent = set_event;
    hooks->CmdSetEvent2 = set_event2;
    hooks->CmdWriteTimestamp = write_timestamp;
    hooks->CmdWriteTimestamp2 = write_timestamp2;
    hooks->CmdEndQuery = end_query;
}
