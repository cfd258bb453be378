/*
 * vulkan DISPATCHES GROUPS ROUNDS SUBMISSIONS [timed]: records and runs buffers of dispatches, one
 * after the other, and prints the nanoseconds that one took to record, to submit, and in all. With
 * `timed`, the program times each dispatch itself, as cheaply as lavapipe allows.
 */
#include <stdio.h>
#include <stdlib.h>

#include "gpu.h"
#include "harness/bench.h"

struct times {
    uint64_t record_ns, submit_ns, all_ns;
};

enum { DISPATCHES, GROUPS, ROUNDS, SUBMISSIONS, SIZE_COUNT };

static VkQueryPool stamps;

static void stamp(VkCommandBuffer commands, uint32_t query)
{
    if (stamps)
        vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, stamps, query);
}

static void run_once(VkCommandBuffer commands, VkPipeline kernel, const uint32_t *sizes,
                     struct times *times)
{
    uint64_t start_ns = bench_now_ns();
    uint64_t recorded_ns;

    gpu_begin_again(commands, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
    if (stamps)
        vkCmdResetQueryPool(commands, stamps, 0, 2 * sizes[DISPATCHES]);
    for (uint32_t i = 0; i < sizes[DISPATCHES]; i++) {
        gpu_bind(commands, kernel);
        stamp(commands, 2 * i);
        vkCmdDispatch(commands, sizes[GROUPS], 1, 1);
        stamp(commands, 2 * i + 1);
        gpu_after_dispatch(commands);
    }
    MUST(vkEndCommandBuffer(commands));
    recorded_ns = bench_now_ns();
    MUST(gpu_submit(commands, gpu.fence));
    times->submit_ns += bench_now_ns() - recorded_ns;
    MUST(vkWaitForFences(gpu.device, 1, &gpu.fence, true, UINT64_MAX));
    MUST(vkResetFences(gpu.device, 1, &gpu.fence));
    times->record_ns += recorded_ns - start_ns;
    times->all_ns += bench_now_ns() - start_ns;
}

int main(int count, char **words)
{
    VkQueryPoolCreateInfo info = INFO(QUERY_POOL_CREATE_INFO, .queryType = VK_QUERY_TYPE_TIMESTAMP);
    uint32_t sizes[SIZE_COUNT];
    struct times warm_up = {0};
    struct times times = {0};
    VkCommandBuffer commands;
    VkPipeline kernel;

    gpu_require(count > SIZE_COUNT, "four numbers");
    for (int i = 0; i < SIZE_COUNT; i++)
        sizes[i] = (uint32_t)strtoul(words[i + 1], NULL, 10);
    gpu_open();
    gpu_give(gpu.sum.handle);
    info.queryCount = 2 * sizes[DISPATCHES];
    if (words[SIZE_COUNT + 1])
        MUST(vkCreateQueryPool(gpu.device, &info, NULL, &stamps));
    kernel = gpu_kernel("work", 1, sizes[ROUNDS]);
    commands = gpu_commands(gpu.pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    run_once(commands, kernel, sizes, &warm_up);
    for (uint32_t i = 0; i < sizes[SUBMISSIONS]; i++)
        run_once(commands, kernel, sizes, &times);
    gpu_require(gpu.sum.words[0] == sizes[DISPATCHES] * sizes[GROUPS] * (sizes[SUBMISSIONS] + 1),
                "every group ran");
    printf("%f %f %f\n", (double)times.record_ns / sizes[SUBMISSIONS],
           (double)times.submit_ns / sizes[SUBMISSIONS], (double)times.all_ns / sizes[SUBMISSIONS]);
    vkDestroyQueryPool(gpu.device, stamps, NULL);
    gpu_close();
    return 0;
}
