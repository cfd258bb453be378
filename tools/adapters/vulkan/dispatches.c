/* The commands that launch kernels. */
#include "vulkan/commands.h"
#include "vulkan/pipelines.h"
#include "vulkan/resources.h"

static void bind_pipeline(VkCommandBuffer handle, VkPipelineBindPoint point, VkPipeline pipeline)
{
    struct commands *commands = commands_of(handle);

    if (point == VK_PIPELINE_BIND_POINT_COMPUTE)
        commands->bound =
            kernel_of(commands->device, &commands->device->pipelines, (uint64_t)pipeline);
    commands->next->CmdBindPipeline(handle, point, pipeline);
}

static void bind_shaders(VkCommandBuffer handle, uint32_t count,
                         const VkShaderStageFlagBits *stages, const uint64_t *shaders)
{
    struct commands *commands = commands_of(handle);

    for (uint32_t i = 0; shaders && i < count; i++)
        if (stages[i] == VK_SHADER_STAGE_COMPUTE_BIT && shaders[i])
            commands->bound = kernel_of(commands->device, &commands->device->shaders, shaders[i]);
    commands->next->CmdBindShaders(handle, count, stages, shaders);
}

static struct step dispatch_step(struct commands *commands, uint32_t x, uint32_t y, uint32_t z)
{
    /* It was bound in a way that we do not know. */
    if (!commands->bound.id)
        commands->bound = kernel_of(commands->device, &commands->device->pipelines, 0);
    return (struct step){.kind = STEP_DISPATCH,
                         .dispatch = {.kernel = commands->bound, .groups = {x, y, z}}};
}

static void dispatch(VkCommandBuffer handle, uint32_t x, uint32_t y, uint32_t z)
{
    struct commands *commands = commands_of(handle);

    commands_begin_step(commands, dispatch_step(commands, x, y, z), NULL);
    commands->next->CmdDispatch(handle, x, y, z);
    commands_end_step(commands);
}

static void dispatch_base(VkCommandBuffer handle, uint32_t base_x, uint32_t base_y, uint32_t base_z,
                          uint32_t x, uint32_t y, uint32_t z)
{
    struct commands *commands = commands_of(handle);

    commands_begin_step(commands, dispatch_step(commands, x, y, z), NULL);
    commands->next->CmdDispatchBase(handle, base_x, base_y, base_z, x, y, z);
    commands_end_step(commands);
}

static void dispatch_indirect(VkCommandBuffer handle, VkBuffer buffer, VkDeviceSize offset)
{
    struct commands *commands = commands_of(handle);
    struct step step = dispatch_step(commands, 0, 0, 0);
    const struct peek groups = {buffer, offset, sizeof(VkDispatchIndirectCommand),
                                VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT};

    step.dispatch.indirect = true;
    commands_begin_step(commands, step,
                        buffer_is_readable(commands->device, buffer) ? &groups : NULL);
    commands->next->CmdDispatchIndirect(handle, buffer, offset);
    commands_end_step(commands);
}

static void begin_condition(VkCommandBuffer handle, const VkConditionalRenderingBeginInfoEXT *info)
{
    struct commands *commands = commands_of(handle);
    const struct step step = {.kind = STEP_CONDITION,
                              .inverted = info->flags & VK_CONDITIONAL_RENDERING_INVERTED_BIT_EXT};
    const struct peek condition = {info->buffer, info->offset, sizeof(uint32_t),
                                   VK_PIPELINE_STAGE_CONDITIONAL_RENDERING_BIT_EXT};

    /* One that begins in a render pass ends in it, and so holds no dispatch. */
    if (!commands->in_render_pass && buffer_is_readable(commands->device, info->buffer)) {
        commands_begin_step(commands, step, &condition);
        commands_end_step(commands);
    }
    commands->next->CmdBeginConditionalRenderingEXT(handle, info);
}

static void end_condition(VkCommandBuffer handle)
{
    struct commands *commands = commands_of(handle);

    commands_note(commands, (struct step){.kind = STEP_CONDITION_END});
    commands->next->CmdEndConditionalRenderingEXT(handle);
}

void dispatches_hook(struct calls *hooks)
{
    hooks->CmdBindPipeline = bind_pipeline;
    hooks->CmdBindShaders = bind_shaders;
    hooks->CmdDispatch = dispatch;
    hooks->CmdDispatchBase = dispatch_base;
    hooks->CmdDispatchIndirect = dispatch_indirect;
    hooks->CmdBeginConditionalRenderingEXT = begin_condition;
    hooks->CmdEndConditionalRenderingEXT = end_condition;
}
