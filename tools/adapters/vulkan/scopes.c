/* Commands that enclose others: debug labels, and render passes, which count as busy time. */
#include <string.h>

#include "common/names.h"
#include "vulkan/commands.h"
#include "vulkan/executions.h"
#include "vulkan/queues.h"

static struct step label_step(const VkDebugUtilsLabelEXT *label)
{
    char shortened[NAME_SIZE];

    return (struct step){.kind = STEP_LABEL,
                         .label = label->pLabelName ? strdup(name_fit(label->pLabelName, shortened))
                                                    : NULL};
}

static void begin_label(VkCommandBuffer handle, const VkDebugUtilsLabelEXT *label)
{
    struct commands *commands = commands_of(handle);

    commands_note(commands, label_step(label));
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the step owns the name */
    commands->next->CmdBeginDebugUtilsLabelEXT(handle, label);
}

static void end_label(VkCommandBuffer handle)
{
    struct commands *commands = commands_of(handle);

    commands_note(commands, (struct step){.kind = STEP_LABEL_END});
    commands->next->CmdEndDebugUtilsLabelEXT(handle);
}

static void begin_queue_label(VkQueue handle, const VkDebugUtilsLabelEXT *label)
{
    struct device *device = device_of(handle);

    executions_add_label(queue_of(device, handle), label_step(label));
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the step owns the name */
    device->next.QueueBeginDebugUtilsLabelEXT(handle, label);
}

static void end_queue_label(VkQueue handle)
{
    struct device *device = device_of(handle);

    executions_add_label(queue_of(device, handle), (struct step){.kind = STEP_LABEL_END});
    device->next.QueueEndDebugUtilsLabelEXT(handle);
    executions_collect(device);
}

/* Nothing may stand between the parts of a suspended pass, so those get no timestamps. */
static const struct calls *enter_pass(VkCommandBuffer handle, VkRenderingFlags flags)
{
    struct commands *commands = commands_of(handle);

    if (flags & VK_RENDERING_SUSPENDING_BIT) {
        commands_note(commands, (struct step){.kind = STEP_DRAWING});
        commands_suspend(commands);
    } else if (!(flags & VK_RENDERING_RESUMING_BIT)) {
        commands_begin_step(commands, (struct step){.kind = STEP_DRAWING}, NULL);
    }
    commands->in_render_pass = true;
    return commands->next;
}

static void leave_pass(struct commands *commands)
{
    commands->in_render_pass = false;
    commands_end_step(commands);
}

static void begin_pass(VkCommandBuffer handle, const VkRenderPassBeginInfo *info,
                       VkSubpassContents contents)
{
    enter_pass(handle, 0)->CmdBeginRenderPass(handle, info, contents);
}

static void begin_pass2(VkCommandBuffer handle, const VkRenderPassBeginInfo *info,
                        const VkSubpassBeginInfo *subpass)
{
    enter_pass(handle, 0)->CmdBeginRenderPass2(handle, info, subpass);
}

static void begin_rendering(VkCommandBuffer handle, const VkRenderingInfo *info)
{
    enter_pass(handle, info->flags)->CmdBeginRendering(handle, info);
}

static void end_pass(VkCommandBuffer handle)
{
    struct commands *commands = commands_of(handle);

    commands->next->CmdEndRenderPass(handle);
    leave_pass(commands);
}

static void end_pass2(VkCommandBuffer handle, const VkSubpassEndInfo *subpass)
{
    struct commands *commands = commands_of(handle);

    commands->next->CmdEndRenderPass2(handle, subpass);
    leave_pass(commands);
}

static void end_rendering(VkCommandBuffer handle)
{
    struct commands *commands = commands_of(handle);

    commands->next->CmdEndRendering(handle);
    leave_pass(commands);
}

static void end_rendering2(VkCommandBuffer handle, const void *info)
{
    struct commands *commands = commands_of(handle);

    commands->next->CmdEndRendering2(handle, info);
    leave_pass(commands);
}

void scopes_hook(struct calls *hooks)
{
    hooks->CmdBeginDebugUtilsLabelEXT = begin_label;
    hooks->CmdEndDebugUtilsLabelEXT = end_label;
    hooks->QueueBeginDebugUtilsLabelEXT = begin_queue_label;
    hooks->QueueEndDebugUtilsLabelEXT = end_queue_label;
    hooks->CmdBeginRenderPass = begin_pass;
    hooks->CmdBeginRenderPass2 = begin_pass2;
    hooks->CmdBeginRendering = begin_rendering;
    hooks->CmdEndRenderPass = end_pass;
    hooks->CmdEndRenderPass2 = end_pass2;
    hooks->CmdEndRendering = end_rendering;
    hooks->CmdEndRendering2 = end_rendering2;
}
