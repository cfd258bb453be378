/* Notes a command buffer's steps while the program records it. */
#ifndef ADAPTERS_VULKAN_COMMANDS_H
#define ADAPTERS_VULKAN_COMMANDS_H

#include "vulkan/steps.h"

/* Never NULL. */
struct commands *commands_of(VkCommandBuffer handle);

/* Notes a step that takes no time, and takes over its label. */
void commands_note(struct commands *commands, struct step step);

/* These two go around the program's command. `peek` may be NULL. */
void commands_begin_step(struct commands *commands, struct step step, const struct peek *peek);
void commands_end_step(struct commands *commands);

/* Before a command after which the buffer might take no more of ours. */
void commands_suspend(struct commands *commands);

void commands_destroy(struct device *device);

#endif
