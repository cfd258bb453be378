#include <pthread.h>
#include <stdio.h>

#include <telemetry/telemetry.h>

#include "scenes.h"

static void resubmitted(void)
{
    VkCommandBuffer often = gpu_one_dispatch(gpu_kernel("often", 1, 0), 3, 0);
    VkPipeline boxes = gpu_kernel("boxes", 1, 0);
    VkCommandBuffer once = gpu_begin(VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);

    gpu_one_dispatch(gpu_kernel("never", 1, 0), 1, 0);
    for (int i = 0; i < 10; i++)
        gpu_run(often);
    gpu_bind(once, boxes);
    vkCmdDispatch(once, 2, 3, 4);
    gpu_after_dispatch(once);
    vkCmdDispatchBase(once, 0, 0, 0, 5, 6, 7);
    scene_finish(once);
}

/* Adds a dispatch whose groups in x come from the kernels' sum, and so double it. */
static void double_the_sum(VkCommandBuffer commands, VkPipeline kernel, VkBuffer groups)
{
    gpu_barrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_WRITE_BIT,
                VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT);
    vkCmdCopyBuffer(commands, gpu.sum.handle, groups, 1, &(VkBufferCopy){0, 4, 4});
    gpu_barrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT,
                VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT, VK_ACCESS_INDIRECT_COMMAND_READ_BIT);
    gpu_bind(commands, kernel);
    vkCmdDispatchIndirect(commands, groups, 4);
    gpu_after_dispatch(commands);
}

static VkBuffer indirect_groups(void)
{
    struct buffer groups = gpu_buffer(16, VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT | DESTINATION, 0);

    groups.words[2] = groups.words[3] = gpu.sum.words[0] = 1;
    return groups.handle;
}

static void indirect(void)
{
    VkPipeline kernel = gpu_kernel("double", 1, 0);
    VkBuffer groups = indirect_groups();
    VkCommandBuffer commands = gpu_begin(0);

    double_the_sum(commands, kernel, groups);
    double_the_sum(commands, kernel, groups);
    scene_finish(commands);
    gpu_run(commands);
}

/* Ten executions of one buffer are pending at once, twice over. */
static void simultaneous(void)
{
    VkCommandBuffer commands = gpu_begin(AGAIN_AT_ONCE);
    VkCommandBuffer twice[] = {commands, commands};
    VkCommandBufferSubmitInfo buffer = INFO(COMMAND_BUFFER_SUBMIT_INFO, .commandBuffer = commands);
    VkSubmitInfo2 batch =
        INFO(SUBMIT_INFO_2, .commandBufferInfoCount = 1, .pCommandBufferInfos = &buffer);
    VkSubmitInfo2 batches[] = {batch, batch};

    double_the_sum(commands, gpu_kernel("double", 1, 0), indirect_groups());
    MUST(vkEndCommandBuffer(commands));
    scene_submit_gated(2, twice, VK_NULL_HANDLE);
    for (int i = 0; i < 6; i++)
        MUST(gpu_submit(commands, VK_NULL_HANDLE));
    MUST(vkQueueSubmit2(gpu.queue, 2, batches, VK_NULL_HANDLE));
    scene_open_gate();
    MUST(vkQueueWaitIdle(gpu.queue));
    gpu.sum.words[0] = 1;
    for (int i = 0; i < 10; i++)
        MUST(gpu_submit(commands, VK_NULL_HANDLE));
    MUST(vkQueueWaitIdle(gpu.queue));
}

static VkCommandBuffer begin_secondary(VkCommandBufferUsageFlags flags)
{
    return gpu_begin_again(gpu_commands(gpu.pool, VK_COMMAND_BUFFER_LEVEL_SECONDARY), flags);
}

static void secondaries(void)
{
    VkCommandBuffer shared = begin_secondary(AGAIN_AT_ONCE);
    VkCommandBuffer plain = begin_secondary(0);
    VkCommandBuffer list[] = {shared, shared, plain, shared};
    VkPipeline own = gpu_kernel("own", 0, 0);
    VkCommandBuffer primary = gpu_begin(0);

    double_the_sum(shared, gpu_kernel("double", 1, 0), indirect_groups());
    MUST(vkEndCommandBuffer(shared));
    gpu_dispatch(plain, gpu_kernel("plain", 0, 0), 5);
    MUST(vkEndCommandBuffer(plain));
    gpu_dispatch(primary, own, 1);
    vkCmdExecuteCommands(primary, 4, list);
    gpu_dispatch(primary, own, 2);
    scene_finish(primary);
    gpu_run(primary);
}

/* Each round records more than a few blocks hold, and discards it in another way. */
static void reused(void)
{
    VkPipeline kernel = gpu_kernel("reused", 1, 0);
    VkPipeline dropped = gpu_kernel("dropped", 1, 0);
    VkCommandBuffer commands = gpu_begin(0);

    for (uint32_t round = 1; round <= 8; round++) {
        for (int i = 0; i < 150; i++)
            gpu_dispatch(commands, kernel, round);
        scene_finish(commands);
        gpu_dispatch(gpu_begin_again(commands, 0), dropped, 1);
        MUST(vkEndCommandBuffer(commands));
        if (round % 4 == 1)
            MUST(vkResetCommandPool(gpu.device, gpu.pool, 0));
        if (round % 4 == 2)
            MUST(vkResetCommandBuffer(commands, 0));
        if (round % 4 == 3) {
            vkFreeCommandBuffers(gpu.device, gpu.pool, 1, &commands);
            commands = gpu_commands(gpu.pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
        }
        gpu_begin_again(commands, 0);
    }
}

static void conditions(void)
{
    struct buffer words = gpu_buffer(8, VK_BUFFER_USAGE_CONDITIONAL_RENDERING_BIT_EXT, 0);
    VkPipeline kernel = gpu_kernel("maybe", 1, 0);
    VkCommandBuffer commands = gpu_begin(0);

    words.words[0] = 0;
    words.words[1] = 7;
    for (uint32_t i = 0; i < 4; i++) {
        VkConditionalRenderingBeginInfoEXT info =
            INFO(CONDITIONAL_RENDERING_BEGIN_INFO_EXT, .buffer = words.handle, .offset = i % 2 * 4,
                 .flags = i < 2 ? 0 : VK_CONDITIONAL_RENDERING_INVERTED_BIT_EXT);

        EXTENSION(vkCmdBeginConditionalRenderingEXT)(commands, &info);
        gpu_dispatch(commands, kernel, 1U << i);
        EXTENSION(vkCmdEndConditionalRenderingEXT)(commands);
    }
    gpu_dispatch(commands, kernel, 16);
    scene_finish(commands);
}

static void names(void)
{
    const uint32_t constants[][2] = {{1, 2}, {2, 1}, {1, 2}};
    VkCommandBuffer commands = gpu_begin(0);

    for (int i = 0; i < 3; i++)
        gpu_dispatch(commands, gpu_kernel(i ? NULL : "", constants[i][0], constants[i][1]), 1);
    gpu_dispatch(commands, gpu_kernel("named \"one\"", 1, 2), 1);
    scene_finish(commands);
}

#define LABEL(name) (&(VkDebugUtilsLabelEXT)INFO(DEBUG_UTILS_LABEL_EXT, .pLabelName = (name)))

static void labels(void)
{
    VkPipeline kernel = gpu_kernel("work", 1, 1000);
    VkCommandBuffer inner = begin_secondary(0);
    VkCommandBuffer first = gpu_begin(0);
    VkCommandBuffer second = gpu_begin(0);

    EXTENSION(vkCmdBeginDebugUtilsLabelEXT)(inner, LABEL("inner"));
    gpu_dispatch(inner, kernel, 2);
    gpu_dispatch(inner, kernel, 3);
    EXTENSION(vkCmdEndDebugUtilsLabelEXT)(inner);
    MUST(vkEndCommandBuffer(inner));

    gpu_dispatch(first, kernel, 1);
    EXTENSION(vkCmdBeginDebugUtilsLabelEXT)(first, LABEL("across buffers"));
    EXTENSION(vkCmdBeginDebugUtilsLabelEXT)(first, LABEL("empty"));
    EXTENSION(vkCmdEndDebugUtilsLabelEXT)(first);
    vkCmdExecuteCommands(first, 1, &inner);
    gpu_dispatch(second, kernel, 4);
    EXTENSION(vkCmdEndDebugUtilsLabelEXT)(second);
    gpu_dispatch(second, kernel, 5);

    EXTENSION(vkQueueBeginDebugUtilsLabelEXT)(gpu.queue, LABEL("frame"));
    scene_finish(first);
    scene_finish(second);
    EXTENSION(vkQueueEndDebugUtilsLabelEXT)(gpu.queue);
}

/* Recorded in one span, submitted in another, and waited for in a third. */
static void spans(void)
{
    telem_span span = telem_span_begin(telem_timer_register("record", NULL));
    VkCommandBuffer commands = gpu_begin(0);

    gpu_dispatch(commands, gpu_kernel("work", 1, 0), 1);
    vkCmdUpdateBuffer(commands, gpu_buffer(64, STORAGE | DESTINATION, 0).handle, 0, 12,
                      (uint32_t[3]){0});
    MUST(vkEndCommandBuffer(commands));
    telem_span_end(&span);
    {
        TELEM_SPAN("step");
        TELEM_SPAN("forward");
        scene_submit_gated(1, &commands, VK_NULL_HANDLE);
    }
    TELEM_SPAN("log");
    scene_open_gate();
    MUST(vkDeviceWaitIdle(gpu.device));
}

static VkQueryPool query_pool(VkQueryType type, uint32_t count)
{
    VkQueryPoolCreateInfo info =
        INFO(QUERY_POOL_CREATE_INFO, .queryType = type, .queryCount = count,
             .pipelineStatistics = VK_QUERY_PIPELINE_STATISTIC_COMPUTE_SHADER_INVOCATIONS_BIT);
    VkQueryPool pool;

    MUST(vkCreateQueryPool(gpu.device, &info, NULL, &pool));
    return pool;
}

/* Prints its own count of invocations, and its own time around the two kernels. */
static void own_queries(void)
{
    const VkQueryResultFlags flags = VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT;
    VkQueryPool stamps = query_pool(VK_QUERY_TYPE_TIMESTAMP, 2);
    VkQueryPool statistics = query_pool(VK_QUERY_TYPE_PIPELINE_STATISTICS, 1);
    VkPipeline slow = gpu_kernel("slow", 1, 60000);
    VkCommandBuffer commands = gpu_begin(0);
    uint64_t ticks[2];
    uint64_t invocations;

    vkCmdResetQueryPool(commands, stamps, 0, 2);
    vkCmdResetQueryPool(commands, statistics, 0, 1);
    vkCmdBeginQuery(commands, statistics, 0, 0);
    vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, stamps, 0);
    gpu_dispatch(commands, slow, 300);
    gpu_dispatch(commands, slow, 300);
    vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, stamps, 1);
    vkCmdEndQuery(commands, statistics, 0);
    scene_finish(commands);
    MUST(vkGetQueryPoolResults(gpu.device, stamps, 0, 2, sizeof(ticks), ticks, 8, flags));
    MUST(vkGetQueryPoolResults(gpu.device, statistics, 0, 1, 8, &invocations, 8, flags));
    printf("%llu %llu\n", (unsigned long long)invocations,
           (unsigned long long)(ticks[1] - ticks[0]));
    vkDestroyQueryPool(gpu.device, stamps, NULL);
    vkDestroyQueryPool(gpu.device, statistics, NULL);
}

static void *submit_rounds(void *kernel)
{
    static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
    VkFenceCreateInfo info = INFO(FENCE_CREATE_INFO, .flags = 0);
    VkCommandPool pool = gpu_pool();
    VkFence fence;

    MUST(vkCreateFence(gpu.device, &info, NULL, &fence));
    for (int round = 0; round < 100; round++) {
        VkCommandBuffer commands = gpu_commands(pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY);

        gpu_dispatch(gpu_begin_again(commands, round % 2 ? AGAIN_AT_ONCE : 0),
                     *(VkPipeline *)kernel, 1);
        MUST(vkEndCommandBuffer(commands));
        pthread_mutex_lock(&queue_lock);
        MUST(gpu_submit(commands, fence));
        pthread_mutex_unlock(&queue_lock);
        MUST(vkWaitForFences(gpu.device, 1, &fence, true, UINT64_MAX));
        MUST(vkResetFences(gpu.device, 1, &fence));
        vkFreeCommandBuffers(gpu.device, pool, 1, &commands);
    }
    vkDestroyFence(gpu.device, fence, NULL);
    vkDestroyCommandPool(gpu.device, pool, NULL);
    return NULL;
}

static void threads(void)
{
    VkPipeline kernel = gpu_kernel("work", 1, 0);
    pthread_t workers[4];

    for (int i = 0; i < 4; i++)
        gpu_require(pthread_create(&workers[i], NULL, submit_rounds, &kernel) == 0, "a thread");
    for (int i = 0; i < 4; i++)
        pthread_join(workers[i], NULL);
}

static void dispatch_bare(VkCommandBuffer commands, VkPipeline kernel, uint32_t groups)
{
    gpu_bind(commands, kernel);
    vkCmdDispatch(commands, groups, 1, 1);
}

/* Dispatch N has N groups. */
static void few_barriers(void)
{
    VkPipeline kernel = gpu_kernel("work", 1, 0);
    VkCommandBuffer commands = gpu_begin(0);
    VkCommandBuffer secondary =
        gpu_begin_again(gpu_commands(gpu.pool, VK_COMMAND_BUFFER_LEVEL_SECONDARY), 0);
    VkMemoryBarrier2 barrier =
        INFO(MEMORY_BARRIER_2, .srcStageMask = VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT,
             .dstStageMask = VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT);
    VkDependencyInfo second_kind =
        INFO(DEPENDENCY_INFO, .memoryBarrierCount = 1, .pMemoryBarriers = &barrier);

    gpu_dispatch(commands, kernel, 1);
    dispatch_bare(commands, kernel, 2);
    dispatch_bare(commands, kernel, 3);
    /* It does not wait for dispatches. */
    gpu_barrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, 0, VK_PIPELINE_STAGE_TRANSFER_BIT, 0);
    dispatch_bare(commands, kernel, 4);
    vkCmdPipelineBarrier2(commands, &second_kind);
    gpu_dispatch(commands, kernel, 5);
    dispatch_bare(commands, kernel, 6);
    gpu_dispatch(secondary, kernel, 7);
    gpu_dispatch(secondary, kernel, 8);
    MUST(vkEndCommandBuffer(secondary));
    vkCmdExecuteCommands(commands, 1, &secondary);
    gpu_dispatch(commands, kernel, 9);
    scene_finish(commands);
}

const struct scene dispatch_scenes[] = {
    {"few_barriers", few_barriers},
    {"resubmitted", resubmitted},
    {"indirect", indirect},
    {"simultaneous", simultaneous},
    {"secondaries", secondaries},
    {"reused", reused},
    {"conditions", conditions},
    {"names", names},
    {"labels", labels},
    {"spans", spans},
    {"own_queries", own_queries},
    {"threads", threads},
    {0},
};
