/*
 * A layer for one device, below ours, that makes lavapipe behave as a GPU's driver may. ODD is one
 * of gpu, integrated, no_timestamps, narrow_clock, transfers_only, discrete, no_window (in which no
 * device-local memory can be mapped), no_queries, refuse, lose_at_submit, lose_at_wait,
 * count_dispatches, which prints a line for each, count_waits, which prints how many waiting calls
 * reached the driver, or newer, which prints how many timestamps did. It also offers some calls
 * that lavapipe lacks, and does little for them.
 */
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <vulkan/vk_layer.h>

#include "vulkan/newer.h"

#define NEXT(name) ((PFN_##name)next_device(device, #name))
#define NEXT_OF_INSTANCE(name) ((PFN_##name)next_instance(instance, #name))

static PFN_vkGetInstanceProcAddr next_instance;
static PFN_vkGetDeviceProcAddr next_device;
static VkInstance instance;
static VkDevice device;
static atomic_int submissions;
static atomic_int waits;
static atomic_int stamps;

static bool is(const char *oddity)
{
    const char *odd = getenv("ODD");

    return odd && strcmp(odd, oddity) == 0;
}

/* The instance's and the device's structure begin alike. */
static void *link_in(const void *chain, VkStructureType type)
{
    const VkLayerDeviceCreateInfo *item = chain;

    while (item->sType != type || item->function != VK_LAYER_LINK_INFO)
        item = item->pNext;
    return (void *)item;
}

static VkResult CreateInstance(const VkInstanceCreateInfo *info,
                               const VkAllocationCallbacks *allocator, VkInstance *made)
{
    VkLayerInstanceCreateInfo *link =
        link_in(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    VkResult result;

    next_instance = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    result = NEXT_OF_INSTANCE(vkCreateInstance)(info, allocator, made);
    instance = *made;
    return result;
}

static VkResult CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                             const VkAllocationCallbacks *allocator, VkDevice *made)
{
    VkLayerDeviceCreateInfo *link =
        link_in(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    VkResult result;

    next_device = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    result = NEXT_OF_INSTANCE(vkCreateDevice)(physical, info, allocator, made);
    device = *made;
    return result;
}

static PFN_vkGetPhysicalDeviceQueueFamilyProperties next_families;
static PFN_vkGetPhysicalDeviceProperties next_properties;
static PFN_vkGetPhysicalDeviceProperties2 next_properties2;
static PFN_vkGetPhysicalDeviceMemoryProperties next_memory;

static void GetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice physical, uint32_t *count,
                                                   VkQueueFamilyProperties *families)
{
    next_families(physical, count, families);
    if (families && is("no_timestamps"))
        families->timestampValidBits = 0;
    if (families && is("narrow_clock"))
        families->timestampValidBits = 36;
    if (families && is("transfers_only"))
        families->queueFlags = VK_QUEUE_TRANSFER_BIT;
}

static void GetPhysicalDeviceProperties(VkPhysicalDevice physical,
                                        VkPhysicalDeviceProperties *properties)
{
    next_properties(physical, properties);
    properties->deviceType = is("integrated") ? VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU
                                              : VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    if (is("narrow_clock"))
        properties->limits.timestampPeriod = 0.125F;
}

static void GetPhysicalDeviceProperties2(VkPhysicalDevice physical,
                                         VkPhysicalDeviceProperties2 *properties)
{
    next_properties2(physical, properties);
    GetPhysicalDeviceProperties(physical, &properties->properties);
}

static void GetPhysicalDeviceMemoryProperties(VkPhysicalDevice physical,
                                              VkPhysicalDeviceMemoryProperties *memory)
{
    next_memory(physical, memory);
    if (!is("discrete") && !is("no_window"))
        return;
    if (is("no_window"))
        memory->memoryTypes[0].propertyFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    memory->memoryTypeCount = 3;
    memory->memoryTypes[1] = (VkMemoryType){
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, 0};
    memory->memoryTypes[2] = (VkMemoryType){VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0};
}

static VkResult AllocateMemory(VkDevice handle, const VkMemoryAllocateInfo *info,
                               const VkAllocationCallbacks *allocator, VkDeviceMemory *made)
{
    VkMemoryAllocateInfo real = *info;

    real.memoryTypeIndex = 0;
    return NEXT(vkAllocateMemory)(handle, &real, allocator, made);
}

static void GetBufferMemoryRequirements(VkDevice handle, VkBuffer buffer,
                                        VkMemoryRequirements *needs)
{
    NEXT(vkGetBufferMemoryRequirements)(handle, buffer, needs);
    if (is("no_window"))
        needs->memoryTypeBits = 7;
}

static void CmdResetQueryPool(VkCommandBuffer commands, VkQueryPool pool, uint32_t first,
                              uint32_t count)
{
    if (is("transfers_only"))
        abort();
    NEXT(vkCmdResetQueryPool)(commands, pool, first, count);
}

static void CmdCopyQueryPoolResults(VkCommandBuffer commands, VkQueryPool pool, uint32_t first,
                                    uint32_t count, VkBuffer buffer, VkDeviceSize offset,
                                    VkDeviceSize stride, VkQueryResultFlags flags)
{
    if (is("transfers_only"))
        abort();
    NEXT(vkCmdCopyQueryPoolResults)(commands, pool, first, count, buffer, offset, stride, flags);
}

static VkResult CreateQueryPool(VkDevice handle, const VkQueryPoolCreateInfo *info,
                                const VkAllocationCallbacks *allocator, VkQueryPool *made)
{
    if (is("no_timestamps"))
        abort();
    return is("no_queries") ? VK_ERROR_OUT_OF_DEVICE_MEMORY
                            : NEXT(vkCreateQueryPool)(handle, info, allocator, made);
}

static VkResult QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *batches,
                            VkFence fence)
{
    bool fails = ++submissions == 3;

    if (fails && is("refuse"))
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    if (fails && is("lose_at_submit"))
        return VK_ERROR_DEVICE_LOST;
    if (fails && is("lose_at_wait"))
        return VK_SUCCESS;
    return NEXT(vkQueueSubmit)(queue, count, batches, fence);
}

static VkResult QueueWaitIdle(VkQueue queue)
{
    waits++;
    if (submissions == 3 && (is("lose_at_submit") || is("lose_at_wait")))
        return VK_ERROR_DEVICE_LOST;
    return NEXT(vkQueueWaitIdle)(queue);
}

static VkResult DeviceWaitIdle(VkDevice handle)
{
    waits++;
    return NEXT(vkDeviceWaitIdle)(handle);
}

static VkResult WaitForFences(VkDevice handle, uint32_t count, const VkFence *fences, VkBool32 all,
                              uint64_t timeout_ns)
{
    waits++;
    return NEXT(vkWaitForFences)(handle, count, fences, all, timeout_ns);
}

static VkResult GetQueryPoolResults(VkDevice handle, VkQueryPool pool, uint32_t first,
                                    uint32_t count, size_t size, void *data, VkDeviceSize stride,
                                    VkQueryResultFlags flags)
{
    waits++;
    return NEXT(vkGetQueryPoolResults)(handle, pool, first, count, size, data, stride, flags);
}

static void CmdWriteTimestamp(VkCommandBuffer commands, VkPipelineStageFlagBits stage,
                              VkQueryPool pool, uint32_t query)
{
    stamps++;
    NEXT(vkCmdWriteTimestamp)(commands, stage, pool, query);
}

static void CmdDispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z)
{
    if (is("count_dispatches"))
        puts("dispatch");
    NEXT(vkCmdDispatch)(commands, x, y, z);
}

static void DestroyDevice(VkDevice handle, const VkAllocationCallbacks *allocator)
{
    if (is("count_waits"))
        printf("waits %d\n", waits);
    if (is("newer"))
        printf("stamps %d\n", stamps);
    NEXT(vkDestroyDevice)(handle, allocator);
}

static VkResult CreateShadersEXT(VkDevice handle, uint32_t count, const struct shader_info *infos,
                                 const VkAllocationCallbacks *allocator, uint64_t *made)
{
    (void)handle, (void)infos, (void)allocator;
    for (uint32_t i = 0; i < count; i++)
        made[i] = i + 1;
    return VK_SUCCESS;
}

static VkResult SetDebugUtilsObjectNameEXT(VkDevice handle,
                                           const VkDebugUtilsObjectNameInfoEXT *info)
{
    return info->objectType == OBJECT_TYPE_SHADER
               ? VK_SUCCESS
               : NEXT(vkSetDebugUtilsObjectNameEXT)(handle, info);
}

static void CmdEndRendering2EXT(VkCommandBuffer commands)
{
    NEXT(vkCmdEndRendering)(commands);
}

static VkResult do_nothing(void)
{
    return VK_SUCCESS;
}

#define HOOK(call)                                                                                 \
    if (strcmp(name, "vk" #call) == 0)                                                             \
    return (PFN_vkVoidFunction)(call)

static PFN_vkVoidFunction GetDeviceProcAddr(VkDevice handle, const char *name)
{
    static const char *const idle[] = {
        "vkDestroyShaderEXT",  "vkCmdBindShadersEXT", "vkCopyMemoryToImageEXT",
        "vkCopyImageToMemory", "vkCopyImageToImage",  "vkCmdExecuteGeneratedCommandsEXT"};

    HOOK(GetDeviceProcAddr);
    HOOK(AllocateMemory);
    HOOK(GetBufferMemoryRequirements);
    HOOK(CmdResetQueryPool);
    HOOK(CmdCopyQueryPoolResults);
    HOOK(CreateQueryPool);
    HOOK(QueueSubmit);
    HOOK(QueueWaitIdle);
    HOOK(DeviceWaitIdle);
    HOOK(WaitForFences);
    HOOK(GetQueryPoolResults);
    HOOK(CmdWriteTimestamp);
    HOOK(CmdDispatch);
    HOOK(DestroyDevice);
    HOOK(CreateShadersEXT);
    HOOK(SetDebugUtilsObjectNameEXT);
    HOOK(CmdEndRendering2EXT);
    if (strcmp(name, "vkCmdEndRenderingOfTheFuture") == 0)
        return (PFN_vkVoidFunction)CmdEndRendering2EXT;
    for (size_t i = 0; i < sizeof(idle) / sizeof(*idle); i++)
        if (strcmp(name, idle[i]) == 0)
            return (PFN_vkVoidFunction)do_nothing;
    return next_device(handle, name);
}

static PFN_vkVoidFunction GetInstanceProcAddr(VkInstance handle, const char *name)
{
    HOOK(GetInstanceProcAddr);
    HOOK(CreateInstance);
    HOOK(CreateDevice);
    /* At the first question: later, the loader would answer from the top of the chain. */
    if (!next_families && instance) {
        next_families = NEXT_OF_INSTANCE(vkGetPhysicalDeviceQueueFamilyProperties);
        next_properties = NEXT_OF_INSTANCE(vkGetPhysicalDeviceProperties);
        next_properties2 = NEXT_OF_INSTANCE(vkGetPhysicalDeviceProperties2);
        next_memory = NEXT_OF_INSTANCE(vkGetPhysicalDeviceMemoryProperties);
    }
    HOOK(GetPhysicalDeviceQueueFamilyProperties);
    HOOK(GetPhysicalDeviceProperties);
    HOOK(GetPhysicalDeviceProperties2);
    HOOK(GetPhysicalDeviceMemoryProperties);
    return next_instance(handle, name);
}

VkResult vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *pVersionStruct)
{
    pVersionStruct->pfnGetInstanceProcAddr = GetInstanceProcAddr;
    pVersionStruct->pfnGetDeviceProcAddr = GetDeviceProcAddr;
    return VK_SUCCESS;
}
