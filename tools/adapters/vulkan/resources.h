/* Buffers and images. */
#ifndef ADAPTERS_VULKAN_RESOURCES_H
#define ADAPTERS_VULKAN_RESOURCES_H

#include "vulkan/sides.h"

struct format {
    VkFormat format;
    VkExtent3D block; /* in texels */
    uint8_t block_bytes;
    uint8_t depth_bytes;
    uint8_t plane_bytes[3];
};

struct resource {
    struct range key;
    struct side side;
    bool readable;
    bool opaque;                 /* an image whose layout only the device knows */
    VkDeviceSize size;           /* of a buffer */
    const struct format *format; /* of an image; NULL if it is newer than the layer */
    uint32_t layers;
};

/* These never return NULL. */
const struct resource *buffer_of(struct device *device, VkBuffer handle);
const struct resource *image_of(struct device *device, VkImage handle);

/* NULL for a buffer that is gone. With process_lock() held. */
struct side *buffer_side(struct device *device, VkBuffer handle);

/* Whether the layer may copy from it. */
static inline bool buffer_is_readable(struct device *device, VkBuffer handle)
{
    return buffer_of(device, handle)->readable;
}

void resources_destroy(struct device *device);

#endif
