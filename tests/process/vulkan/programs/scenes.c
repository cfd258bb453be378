#include "scenes.h"

#include <stdio.h>
#include <unistd.h>

static const uint64_t gate = 1;

void scene_pause(void)
{
    printf("%d\n", getpid());
    fflush(stdout);
    getchar();
}

void scene_submit_gated(uint32_t count, const VkCommandBuffer *commands, VkFence fence)
{
    const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    VkTimelineSemaphoreSubmitInfo values =
        INFO(TIMELINE_SEMAPHORE_SUBMIT_INFO, .waitSemaphoreValueCount = 1,
             .pWaitSemaphoreValues = &gate);
    VkSubmitInfo batch = INFO(SUBMIT_INFO, .pNext = &values, .waitSemaphoreCount = 1,
                              .pWaitSemaphores = &gpu.timeline, .pWaitDstStageMask = &stage,
                              .commandBufferCount = count, .pCommandBuffers = commands);

    MUST(vkQueueSubmit(gpu.queue, 1, &batch, fence));
}

void scene_open_gate(void)
{
    VkSemaphoreSignalInfo signal =
        INFO(SEMAPHORE_SIGNAL_INFO, .semaphore = gpu.timeline, .value = gate);

    MUST(vkSignalSemaphore(gpu.device, &signal));
}

void scene_finish(VkCommandBuffer commands)
{
    MUST(vkEndCommandBuffer(commands));
    gpu_run(commands);
}
