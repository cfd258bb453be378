/* The program's devices, and how to find one from any of its objects. */
#ifndef ADAPTERS_VULKAN_DEVICE_H
#define ADAPTERS_VULKAN_DEVICE_H

#include <pthread.h>
#include <sys/queue.h>
#include <sys/types.h>

#include <vulkan/vk_layer.h>

#include "common/range_map.h"
#include "common/work.h"
#include "vulkan/calls.h"
#include "vulkan/habits.h"

struct family {
    bool copies;             /* it can write to a block */
    uint32_t timestamp_bits; /* 0: its work is untimed */
    bool host_queries; /* it can write timestamps, but only the host can reset and read them */
    VkCommandPool keepers;
    struct slab *slabs;
    struct block *free_blocks;
};

/* The maps and lists in here, and in all that hangs from it, are under process_lock(). */
struct device {
    LIST_ENTRY(device) link;
    VkDevice handle;
    uintptr_t key;
    struct calls next;
    PFN_vkSetDeviceLoaderData adopt;
    struct adapter_device *shown; /* or NULL */
    pid_t pid;
    bool lost;
    bool is_cpu;
    double tick_ns;
    struct habits habits;
    uint64_t staging_usages; /* the ends of a copy for which the program has had a staging buffer */
    uint64_t submissions;
    VkPhysicalDeviceMemoryProperties memory; /* the driver's */
    bool has_twin_type;
    pthread_mutex_t keepers_lock;
    struct range_map modules, pipelines, shaders, memories, buffers, images, swapchains, pools;
    struct range_map templates;
    SLIST_HEAD(, queue) queues;
    uint32_t family_count;
    struct family families[];
};

/* An object begins with the loader's table of calls, which it shares with all its children. */
static inline uintptr_t dispatch_key_of(const void *dispatchable)
{
    return *(const uintptr_t *)dispatchable;
}

void devices_add(struct device *device);
void devices_remove(struct device *device);

/* The device of a VkDevice, VkQueue or VkCommandBuffer. */
struct device *device_of(const void *dispatchable);

/* Calls `visit`, under process_lock(), for each device that this process made. */
void devices_visit(void (*visit)(struct device *));

/* The structure of this type in a pNext chain, or NULL. */
const void *chain_find(const void *chain, VkStructureType type);

#endif
