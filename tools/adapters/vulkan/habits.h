/*
 * No call shows whether the host touches memory that it has mapped, and some runtimes map all that
 * they can. For those that name themselves, their source says what they do with it.
 */
#ifndef ADAPTERS_VULKAN_HABITS_H
#define ADAPTERS_VULKAN_HABITS_H

#include <stdbool.h>

#include <vulkan/vulkan_core.h>

enum runtime { RUNTIME_UNKNOWN, RUNTIME_WGPU, RUNTIME_GGML };

struct habits {
    unsigned maps_for;     /* what a mapping of memory that kernels use may hide */
    bool passes_addresses; /* kernels may use a buffer by its address alone */
};

/* `application` may be NULL. */
enum runtime runtime_of(const VkApplicationInfo *application);

struct habits habits_of(enum runtime runtime, VkPhysicalDeviceType type);

#endif
