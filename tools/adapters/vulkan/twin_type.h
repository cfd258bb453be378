/*
 * wgpu keeps all memory mapped that can be, and no call shows which buffers the program reads
 * there. But it puts only the buffers that the program may map into such memory, if it has a
 * choice.
 *
 * So a device's only type of memory is shown to wgpu as two. The first, the real one, says that it
 * cannot be mapped. Its twin can be, and takes only buffers.
 */
#ifndef ADAPTERS_VULKAN_TWIN_TYPE_H
#define ADAPTERS_VULKAN_TWIN_TYPE_H

#include "vulkan/device.h"

/* Adds the twin, if this runtime and device get one. Returns whether they do. */
bool twin_type_add(enum runtime runtime, VkPhysicalDeviceMemoryProperties *memory);

/*
 * Turns a type that the program chose into the driver's, and returns the flags to count it by. The
 * twin counts as the host's memory, as it would be beside a discrete GPU.
 */
VkMemoryPropertyFlags twin_type_resolve(const struct device *device, uint32_t *type);

/* Lets a buffer have the twin too. */
void twin_type_allow(const struct device *device, VkMemoryRequirements *needs);

#endif
