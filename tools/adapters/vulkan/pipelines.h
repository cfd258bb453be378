#ifndef ADAPTERS_VULKAN_PIPELINES_H
#define ADAPTERS_VULKAN_PIPELINES_H

#include "vulkan/device.h"

/* The kernel of one of a device's `pipelines` or `shaders`, under the name that it has now. */
telem_kernel kernel_of(const struct device *device, struct range_map *map, uint64_t handle);

/* If so, kernels have the tuning key `overlapping`. A CPU ends each dispatch before the next. */
static inline bool kernels_can_overlap(const struct device *device)
{
    return !device->is_cpu;
}

#endif
