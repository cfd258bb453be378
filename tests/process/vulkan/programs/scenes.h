/* `vulkan-scenes NAME` plays one scene on an open device, and prints the kernels' sum. */
#ifndef TESTS_VULKAN_SCENES_H
#define TESTS_VULKAN_SCENES_H

#include "gpu.h"

struct scene {
    const char *name;
    void (*play)(void);
};

/* Each ends with an empty scene. */
extern const struct scene dispatch_scenes[], copy_scenes[], mapping_scenes[], wait_scenes[],
    newer_scenes[];

/* Prints the process's id, and waits for a line of input. */
void scene_pause(void);

/* Submits work that cannot start before scene_open_gate(). */
void scene_submit_gated(uint32_t count, const VkCommandBuffer *commands, VkFence fence);
void scene_open_gate(void);

/* Ends the buffer, and runs it. */
void scene_finish(VkCommandBuffer commands);

#endif
