#include "vulkan/habits.h"

#include <string.h>

#include "common/mappings.h"

static bool is_named(const char *name, const char *wanted)
{
    return name && strcmp(name, wanted) == 0;
}

enum runtime runtime_of(const VkApplicationInfo *application)
{
    if (application && is_named(application->pEngineName, "wgpu-hal"))
        return RUNTIME_WGPU;
    if (application && is_named(application->pApplicationName, "ggml-vulkan"))
        return RUNTIME_GGML;
    return RUNTIME_UNKNOWN;
}

struct habits habits_of(enum runtime runtime, VkPhysicalDeviceType type)
{
    const unsigned either_way = HIDES_UPLOADS | HIDES_DOWNLOADS;

    if (runtime != RUNTIME_GGML)
        return (struct habits){.maps_for = either_way, .passes_addresses = true};
    /* It takes the address of every buffer, and reads back by a copy but on such a device. */
    if (type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU)
        return (struct habits){.maps_for = either_way};
    return (struct habits){.maps_for = HIDES_UPLOADS};
}
