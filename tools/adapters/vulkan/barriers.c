/* The program's barriers tell which dispatches run apart. */
#include "vulkan/commands.h"

/* The stages of the second version begin with those of the first. */
static void note_stages(struct commands *commands, VkPipelineStageFlags2 earlier)
{
    if (earlier & (VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_ALL_COMMANDS_BIT |
                   VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT))
        commands->barrier_since_dispatch = true;
}

static void barrier(VkCommandBuffer handle, VkPipelineStageFlags earlier,
                    VkPipelineStageFlags later, VkDependencyFlags flags, uint32_t memory_count,
                    const VkMemoryBarrier *memories, uint32_t buffer_count,
                    const VkBufferMemoryBarrier *buffers, uint32_t image_count,
                    const VkImageMemoryBarrier *images)
{
    struct commands *commands = commands_of(handle);

    note_stages(commands, earlier);
    commands->next->CmdPipelineBarrier(handle, earlier, later, flags, memory_count, memories,
                                       buffer_count, buffers, image_count, images);
}

static void barrier2(VkCommandBuffer handle, const VkDependencyInfo *info)
{
    struct commands *commands = commands_of(handle);

    for (uint32_t i = 0; i < info->memoryBarrierCount; i++)
        note_stages(commands, info->pMemoryBarriers[i].srcStageMask);
    for (uint32_t i = 0; i < info->imageMemoryBarrierCount; i++)
        note_stages(commands, info->pImageMemoryBarriers[i].srcStageMask);
    for (uint32_t i = 0; i < info->bufferMemoryBarrierCount; i++)
        note_stages(commands, info->pBufferMemoryBarriers[i].srcStageMask);
    commands->next->CmdPipelineBarrier2(handle, info);
}

void barriers_hook(struct calls *hooks)
{
    hooks->CmdPipelineBarrier = barrier;
    hooks->CmdPipelineBarrier2 = barrier2;
}
