#include "vulkan/memory.h"

#include <stdlib.h>

#include "common/adapter.h"
#include "common/process.h"
#include "vulkan/objects.h"
#include "vulkan/twin_type.h"

struct memory {
    struct range key;
    const struct device *device;
    bool mappable;
    bool imported; /* from the host, which then needs no mapping */
    struct host_view view;
};

static struct stretch stretch_of(VkDeviceSize offset, VkDeviceSize size)
{
    return (struct stretch){offset, size == VK_WHOLE_SIZE ? UINT64_MAX : offset + size};
}

static uint32_t number_of_device(const struct memory *memory)
{
    return memory->device->shown ? memory->device->shown->number : 0;
}

static VkResult allocate_memory(VkDevice handle, const VkMemoryAllocateInfo *info,
                                const VkAllocationCallbacks *allocator, VkDeviceMemory *made)
{
    struct device *device = device_of(handle);
    VkMemoryAllocateInfo real = *info;
    VkMemoryPropertyFlags flags = twin_type_resolve(device, &real.memoryTypeIndex);
    VkResult result = device->next.AllocateMemory(handle, &real, allocator, made);
    struct memory *memory = result == VK_SUCCESS
                                ? object_add(&device->memories, (uint64_t)*made, sizeof(*memory))
                                : NULL;
    const VkImportMemoryHostPointerInfoEXT *import =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT);

    if (!memory)
        return result;
    memory->device = device;
    memory->imported = import && import->handleType;
    memory->mappable = memory->imported || (flags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT);
    memory->view.device_local = !memory->imported && (flags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    if (memory->imported)
        memory->view.mapped = memory->view.ever_mapped = stretch_of(0, VK_WHOLE_SIZE);
    /* By our own address: two VkDevices on one GPU may give out the same handle. */
    if (memory->view.device_local)
        adapter_memory_alloc(number_of_device(memory), (uintptr_t)memory, info->allocationSize,
                             TELEM_UNKNOWN);
    return result;
}

static void forget_memory(void *object)
{
    struct memory *memory = object;

    if (!memory)
        return;
    process_lock();
    view_forget(memory->device, &memory->view);
    process_unlock();
    if (memory->view.device_local)
        adapter_memory_free(number_of_device(memory), (uintptr_t)memory, TELEM_UNKNOWN);
    free(memory);
}

static void free_memory(VkDevice handle, VkDeviceMemory memory,
                        const VkAllocationCallbacks *allocator)
{
    struct device *device = device_of(handle);

    forget_memory(object_take(&device->memories, (uint64_t)memory));
    device->next.FreeMemory(handle, memory, allocator);
}

struct host_view *memory_view(struct device *device, VkDeviceMemory handle)
{
    struct memory *memory = range_map_find(&device->memories, (uint64_t)handle);

    return memory && memory->mappable ? &memory->view : NULL;
}

static void set_mapped(struct device *device, VkDeviceMemory handle, struct stretch mapped)
{
    struct memory *memory;

    process_lock();
    memory = range_map_find(&device->memories, (uint64_t)handle);
    if (memory && !memory->imported)
        view_map(device, &memory->view, mapped);
    process_unlock();
}

static VkResult map_memory(VkDevice handle, VkDeviceMemory memory, VkDeviceSize offset,
                           VkDeviceSize size, VkMemoryMapFlags flags, void **pointer)
{
    struct device *device = device_of(handle);
    VkResult result = device->next.MapMemory(handle, memory, offset, size, flags, pointer);

    if (result == VK_SUCCESS)
        set_mapped(device, memory, stretch_of(offset, size));
    return result;
}

static VkResult map_memory2(VkDevice handle, const struct map_info *info, void **pointer)
{
    struct device *device = device_of(handle);
    VkResult result = device->next.MapMemory2(handle, info, pointer);

    if (result == VK_SUCCESS)
        set_mapped(device, info->memory, stretch_of(info->offset, info->size));
    return result;
}

static void unmap_memory(VkDevice handle, VkDeviceMemory memory)
{
    struct device *device = device_of(handle);

    set_mapped(device, memory, (struct stretch){0});
    device->next.UnmapMemory(handle, memory);
}

static VkResult unmap_memory2(VkDevice handle, const struct map_info *info)
{
    struct device *device = device_of(handle);
    VkResult result = device->next.UnmapMemory2(handle, info);

    if (result == VK_SUCCESS)
        set_mapped(device, info->memory, (struct stretch){0});
    return result;
}

void memory_destroy(struct device *device)
{
    objects_destroy(&device->memories, forget_memory);
}

void memory_hook(struct calls *hooks)
{
    hooks->AllocateMemory = allocate_memory;
    hooks->FreeMemory = free_memory;
    hooks->MapMemory = map_memory;
    hooks->MapMemory2 = map_memory2;
    hooks->UnmapMemory = unmap_memory;
    hooks->UnmapMemory2 = unmap_memory2;
}
