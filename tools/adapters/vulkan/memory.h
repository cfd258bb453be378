/* Allocations: what is live, and what is mapped. */
#ifndef ADAPTERS_VULKAN_MEMORY_H
#define ADAPTERS_VULKAN_MEMORY_H

#include "vulkan/sides.h"

/* NULL if the allocation cannot be mapped. With process_lock() held. */
struct host_view *memory_view(struct device *device, VkDeviceMemory handle);

/* Before resources_destroy(). */
void memory_destroy(struct device *device);

#endif
