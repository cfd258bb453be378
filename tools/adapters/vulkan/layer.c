/*
 * A Vulkan layer. While the program records a command buffer, the layer notes each dispatch and
 * copy as a step (commands.h) and puts timestamps around it. The buffer itself copies those to a
 * block of mapped memory, and then marks the block as done (blocks.h). Each submission of a buffer
 * is an execution, which is recorded when a later call finds its blocks done (executions.h).
 *
 * So the layer needs no fence, thread or wait, and asks the driver for a query's result only where
 * a queue cannot copy it: some drivers answer that only when the device is idle.
 *
 * This file is the loader's side: instances, devices, and the addresses of calls.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/adapter.h"
#include "vulkan/blocks.h"
#include "vulkan/commands.h"
#include "vulkan/device.h"
#include "vulkan/executions.h"
#include "vulkan/memory.h"
#include "vulkan/objects.h"
#include "vulkan/queues.h"
#include "vulkan/resources.h"
#include "vulkan/twin_type.h"

enum { INTERFACE_VERSION = 2, MAX_PHYSICAL_DEVICES = 64, MAX_FAMILIES = 64 };

struct instance {
    struct range key;
    VkInstance handle;
    enum runtime runtime;
    PFN_vkGetInstanceProcAddr next_address;
    PFN_vkDestroyInstance DestroyInstance;
    PFN_vkEnumeratePhysicalDevices EnumeratePhysicalDevices;
    PFN_vkGetPhysicalDeviceProperties GetPhysicalDeviceProperties;
    PFN_vkGetPhysicalDeviceMemoryProperties GetPhysicalDeviceMemoryProperties;
    PFN_vkGetPhysicalDeviceMemoryProperties2 GetPhysicalDeviceMemoryProperties2;
    PFN_vkGetPhysicalDeviceMemoryProperties2KHR GetPhysicalDeviceMemoryProperties2KHR;
    PFN_vkGetPhysicalDeviceQueueFamilyProperties GetPhysicalDeviceQueueFamilyProperties;
};

/* A twin comes first: only that is sure to be absent where it cannot be called. */
static const char *const suffixes[] = {"KHR", "EXT", ""};

static struct range_map instances;
static struct calls hooks;
static bool attached;

static VkLayerDeviceCreateInfo *loader_item(const void *chain, VkLayerFunction function)
{
    const VkStructureType type = VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO;
    const VkLayerDeviceCreateInfo *item = chain_find(chain, type);

    while (item && item->function != function)
        item = chain_find(item->pNext, type);
    return (VkLayerDeviceCreateInfo *)item;
}

static PFN_vkVoidFunction next_call(PFN_vkGetDeviceProcAddr address, VkDevice handle,
                                    const char *name)
{
    PFN_vkVoidFunction call = NULL;
    char twin[VK_MAX_EXTENSION_NAME_SIZE];

    for (size_t i = 0; !call && i < sizeof(suffixes) / sizeof(*suffixes); i++) {
        (void)snprintf(twin, sizeof(twin), "%s%s", name, suffixes[i]);
        call = address(handle, twin);
    }
    return call;
}

static uint32_t number_of(const struct instance *instance, VkPhysicalDevice physical)
{
    VkPhysicalDevice all[MAX_PHYSICAL_DEVICES];
    uint32_t count = MAX_PHYSICAL_DEVICES;

    if (instance->EnumeratePhysicalDevices(instance->handle, &count, all) >= VK_SUCCESS)
        for (uint32_t number = 0; number < count; number++)
            if (all[number] == physical)
                return number;
    return 0;
}

/*
 * Several GPUs as one device would write to the same block, and a performance query may have to be
 * its buffer's last command.
 */
static bool allows_own_commands(const VkDeviceCreateInfo *info)
{
    const VkDeviceGroupDeviceCreateInfo *group =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO);
    const VkPhysicalDevicePerformanceQueryFeaturesKHR *performance =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PERFORMANCE_QUERY_FEATURES_KHR);

    return !(group && group->physicalDeviceCount > 1) &&
           !(performance && performance->performanceCounterQueryPools);
}

static bool has_host_query_reset(const VkDeviceCreateInfo *info)
{
    const VkPhysicalDeviceVulkan12Features *core =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
    const VkPhysicalDeviceHostQueryResetFeatures *alone =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES);

    return (core && core->hostQueryReset) || (alone && alone->hostQueryReset);
}

static struct family describe_family(const VkQueueFamilyProperties *properties,
                                     const VkDeviceCreateInfo *info)
{
    bool runs_queries = properties->queueFlags & (VK_QUEUE_COMPUTE_BIT | VK_QUEUE_GRAPHICS_BIT);
    struct family family = {.copies =
                                runs_queries || (properties->queueFlags & VK_QUEUE_TRANSFER_BIT)};

    family.host_queries = !runs_queries && has_host_query_reset(info);
    if (runs_queries || family.host_queries)
        family.timestamp_bits = properties->timestampValidBits;
    return family;
}

static struct device *describe_device(const struct instance *instance, VkPhysicalDevice physical,
                                      const VkDeviceCreateInfo *info)
{
    VkQueueFamilyProperties families[MAX_FAMILIES];
    uint32_t count = MAX_FAMILIES;
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceMemoryProperties shown_memory;
    struct device *device;

    instance->GetPhysicalDeviceQueueFamilyProperties(physical, &count, NULL);
    count = count < MAX_FAMILIES ? count : MAX_FAMILIES;
    instance->GetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    device = adapter_allocate(sizeof(*device) + count * sizeof(struct family));
    if (!device)
        return NULL;
    instance->GetPhysicalDeviceProperties(physical, &properties);
    instance->GetPhysicalDeviceMemoryProperties(physical, &device->memory);
    shown_memory = device->memory;
    device->has_twin_type = twin_type_add(instance->runtime, &shown_memory);
    device->shown = attached ? adapter_device(number_of(instance, physical)) : NULL;
    device->pid = getpid();
    device->is_cpu = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    device->tick_ns = properties.limits.timestampPeriod;
    device->habits = habits_of(instance->runtime, properties.deviceType);
    device->family_count = count;
    pthread_mutex_init(&device->keepers_lock, NULL);
    for (uint32_t i = 0; i < count && allows_own_commands(info); i++)
        device->families[i] = describe_family(&families[i], info);
    return device;
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkDevice *handle)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const struct instance *instance = object_find(&instances, dispatch_key_of(physical));
    VkLayerDeviceCreateInfo *layers = loader_item(info->pNext, VK_LAYER_LINK_INFO);
    const VkLayerDeviceLink *below = layers->u.pLayerInfo;
    PFN_vkGetDeviceProcAddr address = below->pfnNextGetDeviceProcAddr;
    PFN_vkCreateDevice create =
        (PFN_vkCreateDevice)below->pfnNextGetInstanceProcAddr(instance->handle, "vkCreateDevice");
    struct device *device = describe_device(instance, physical, info);
    VkResult result;

    layers->u.pLayerInfo = below->pNext;
    result = device ? create(physical, info, allocator, handle) : VK_ERROR_OUT_OF_HOST_MEMORY;
    if (result != VK_SUCCESS) {
        free(device);
        return result;
    }
    device->handle = *handle;
    device->key = dispatch_key_of(*handle);
    device->adopt = loader_item(info->pNext, VK_LOADER_DATA_CALLBACK)->u.pfnSetDeviceLoaderData;
#define LOAD_CALL(name, ...)                                                                       \
    device->next.name = (__typeof__(device->next.name))next_call(address, *handle, "vk" #name);
    EACH_CALL(LOAD_CALL)
    EACH_NEWER_CALL(LOAD_CALL)
    device->next.GetDeviceProcAddr = address;
    devices_add(device);
    pthread_once(&once, executions_watch_exit);
    return result;
}

static void destroy_device(VkDevice handle, const VkAllocationCallbacks *allocator)
{
    struct device *device = handle ? device_of(handle) : NULL;

    if (!device)
        return;
    executions_settle(device, NULL);
    commands_destroy(device);
    devices_remove(device);
    queues_destroy(device);
    blocks_destroy(device);
    memory_destroy(device);
    resources_destroy(device);
    objects_destroy(&device->modules, free);
    objects_destroy(&device->pipelines, free);
    objects_destroy(&device->shaders, free);
    objects_destroy(&device->templates, free);
    device->next.DestroyDevice(handle, allocator);
    free(device);
}

static PFN_vkVoidFunction hook_named(const char *wanted)
{
#define LIST_HOOK(name, ...) {"vk" #name, (PFN_vkVoidFunction)hooks.name},
    const struct {
        const char *name;
        PFN_vkVoidFunction hook;
    } all[] = {EACH_CALL(LIST_HOOK) EACH_NEWER_CALL(LIST_HOOK)};

    for (size_t i = 0; i < sizeof(all) / sizeof(*all); i++) {
        size_t length = strlen(all[i].name);

        if (strncmp(wanted, all[i].name, length) != 0)
            continue;
        for (size_t suffix = 0; suffix < sizeof(suffixes) / sizeof(*suffixes); suffix++)
            if (strcmp(wanted + length, suffixes[suffix]) == 0)
                return all[i].hook;
    }
    return NULL;
}

/* A call that the device lacks stays absent. */
static PFN_vkVoidFunction hook_or(PFN_vkVoidFunction next, const char *name)
{
    PFN_vkVoidFunction hook = next ? hook_named(name) : NULL;

    return hook ? hook : next;
}

static PFN_vkVoidFunction device_address(VkDevice handle, const char *name)
{
    return hook_or(device_of(handle)->next.GetDeviceProcAddr(handle, name), name);
}

static VkResult create_instance(const VkInstanceCreateInfo *info,
                                const VkAllocationCallbacks *allocator, VkInstance *handle)
{
    const VkStructureType type = VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO;
    VkLayerInstanceCreateInfo *layers = (void *)chain_find(info->pNext, type);
    PFN_vkGetInstanceProcAddr address;
    struct instance *instance;
    VkResult result;

    while (layers->function != VK_LAYER_LINK_INFO)
        layers = (void *)chain_find(layers->pNext, type);
    address = layers->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    layers->u.pLayerInfo = layers->u.pLayerInfo->pNext;
    result = ((PFN_vkCreateInstance)address(NULL, "vkCreateInstance"))(info, allocator, handle);
    if (result != VK_SUCCESS)
        return result;
    instance = object_add(&instances, dispatch_key_of(*handle), sizeof(*instance));
    if (!instance) {
        ((PFN_vkDestroyInstance)address(*handle, "vkDestroyInstance"))(*handle, allocator);
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    instance->handle = *handle;
    instance->runtime = attached ? runtime_of(info->pApplicationInfo) : RUNTIME_UNKNOWN;
    instance->next_address = address;
#define LOAD_INSTANCE_CALL(name) instance->name = (PFN_vk##name)address(*handle, "vk" #name)
    LOAD_INSTANCE_CALL(DestroyInstance);
    LOAD_INSTANCE_CALL(EnumeratePhysicalDevices);
    LOAD_INSTANCE_CALL(GetPhysicalDeviceProperties);
    LOAD_INSTANCE_CALL(GetPhysicalDeviceMemoryProperties);
    LOAD_INSTANCE_CALL(GetPhysicalDeviceMemoryProperties2);
    LOAD_INSTANCE_CALL(GetPhysicalDeviceMemoryProperties2KHR);
    LOAD_INSTANCE_CALL(GetPhysicalDeviceQueueFamilyProperties);
    return result;
}

static void destroy_instance(VkInstance handle, const VkAllocationCallbacks *allocator)
{
    struct instance *instance = object_take(&instances, dispatch_key_of(handle));

    instance->DestroyInstance(handle, allocator);
    free(instance);
}

static void get_memory(VkPhysicalDevice physical, VkPhysicalDeviceMemoryProperties *memory)
{
    const struct instance *instance = object_find(&instances, dispatch_key_of(physical));

    instance->GetPhysicalDeviceMemoryProperties(physical, memory);
    twin_type_add(instance->runtime, memory);
}

static void get_memory2(VkPhysicalDevice physical, VkPhysicalDeviceMemoryProperties2 *memory)
{
    const struct instance *instance = object_find(&instances, dispatch_key_of(physical));

    if (instance->GetPhysicalDeviceMemoryProperties2KHR)
        instance->GetPhysicalDeviceMemoryProperties2KHR(physical, memory);
    else
        instance->GetPhysicalDeviceMemoryProperties2(physical, memory);
    twin_type_add(instance->runtime, &memory->memoryProperties);
}

static PFN_vkVoidFunction wgpu_hook_or(PFN_vkVoidFunction next, const char *name)
{
    if (strcmp(name, "vkGetPhysicalDeviceMemoryProperties") == 0)
        return (PFN_vkVoidFunction)get_memory;
    if (strcmp(name, "vkGetPhysicalDeviceMemoryProperties2") == 0 ||
        strcmp(name, "vkGetPhysicalDeviceMemoryProperties2KHR") == 0)
        return (PFN_vkVoidFunction)get_memory2;
    return hook_or(next, name);
}

static PFN_vkVoidFunction instance_address(VkInstance handle, const char *name)
{
    const struct instance *instance;
    PFN_vkVoidFunction next;

    if (strcmp(name, "vkGetInstanceProcAddr") == 0)
        return (PFN_vkVoidFunction)instance_address;
    if (strcmp(name, "vkCreateInstance") == 0)
        return (PFN_vkVoidFunction)create_instance;
    if (strcmp(name, "vkDestroyInstance") == 0)
        return (PFN_vkVoidFunction)destroy_instance;
    if (strcmp(name, "vkCreateDevice") == 0)
        return (PFN_vkVoidFunction)create_device;
    instance = handle ? object_find(&instances, dispatch_key_of(handle)) : NULL;
    next = instance ? instance->next_address(handle, name) : NULL;
    if (next && instance->runtime == RUNTIME_WGPU)
        return wgpu_hook_or(next, name);
    /* Some loaders look up a device's debug calls here. */
    return hook_or(next, name);
}

/* A layer that stays out still has to pass calls down, but hooks none of the program's work. */
static void attach(void)
{
    hooks.GetDeviceProcAddr = device_address;
    hooks.DestroyDevice = destroy_device;
    attached = adapter_begin("vulkan");
    if (!attached)
        return;
    adapter_attached("vulkan");
    barriers_hook(&hooks);
    commands_hook(&hooks);
    descriptors_hook(&hooks);
    dispatches_hook(&hooks);
    memory_hook(&hooks);
    pipelines_hook(&hooks);
    queues_hook(&hooks);
    resources_hook(&hooks);
    scopes_hook(&hooks);
    transfers_hook(&hooks);
    unseen_hook(&hooks);
    waits_hook(&hooks);
}

TELEM_EXPORT VkResult
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *pVersionStruct)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (pVersionStruct->loaderLayerInterfaceVersion < INTERFACE_VERSION)
        return VK_ERROR_INITIALIZATION_FAILED;
    pthread_once(&once, attach);
    pVersionStruct->loaderLayerInterfaceVersion = INTERFACE_VERSION;
    pVersionStruct->pfnGetInstanceProcAddr = instance_address;
    pVersionStruct->pfnGetDeviceProcAddr = device_address;
    pVersionStruct->pfnGetPhysicalDeviceProcAddr = NULL;
    return VK_SUCCESS;
}
