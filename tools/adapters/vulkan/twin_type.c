#include "vulkan/twin_type.h"

enum { REAL_TYPE, TWIN_TYPE };

bool twin_type_add(enum runtime runtime, VkPhysicalDeviceMemoryProperties *memory)
{
    if (runtime != RUNTIME_WGPU || memory->memoryTypeCount != 1)
        return false;
    memory->memoryTypes[TWIN_TYPE] = memory->memoryTypes[REAL_TYPE];
    memory->memoryTypes[REAL_TYPE].propertyFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    memory->memoryTypeCount++;
    return true;
}

VkMemoryPropertyFlags twin_type_resolve(const struct device *device, uint32_t *type)
{
    if (!device->has_twin_type)
        return device->memory.memoryTypes[*type].propertyFlags;
    if (*type == REAL_TYPE)
        return VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    *type = REAL_TYPE;
    return VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
}

void twin_type_allow(const struct device *device, VkMemoryRequirements *needs)
{
    if (device->has_twin_type)
        needs->memoryTypeBits |= 1U << TWIN_TYPE;
}
