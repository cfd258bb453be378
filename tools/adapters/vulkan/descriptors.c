/* The calls by which kernels get at a buffer. */
#include <stdlib.h>
#include <string.h>

#include "common/process.h"
#include "vulkan/commands.h"
#include "vulkan/objects.h"
#include "vulkan/resources.h"

struct update_template {
    struct range key;
    uint32_t count;
    VkDescriptorUpdateTemplateEntry entries[];
};

/* A buffer behind a view has a usage by which it counts as given from the start. */
static bool names_buffers(VkDescriptorType type)
{
    return type == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER || type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER ||
           type == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC ||
           type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC;
}

/* With process_lock() held. A template's descriptors need not be aligned. */
static void give(struct device *device, const void *descriptors, uint32_t count, size_t stride)
{
    for (uint32_t i = 0; i < count; i++) {
        VkDescriptorBufferInfo descriptor;
        struct side *side;

        memcpy(&descriptor, (const char *)descriptors + i * stride, sizeof(descriptor));
        side = buffer_side(device, descriptor.buffer);
        if (side)
            side_give_to_kernels(device, side);
    }
}

static const struct calls *note_writes(struct device *device, uint32_t count,
                                       const VkWriteDescriptorSet *writes)
{
    process_lock();
    for (uint32_t i = 0; i < count; i++)
        if (names_buffers(writes[i].descriptorType))
            give(device, writes[i].pBufferInfo, writes[i].descriptorCount,
                 sizeof(VkDescriptorBufferInfo));
    process_unlock();
    return &device->next;
}

static const struct calls *note_template(struct device *device, VkDescriptorUpdateTemplate handle,
                                         const void *data)
{
    const struct update_template *pattern;

    process_lock();
    pattern = range_map_find(&device->templates, (uint64_t)handle);
    for (uint32_t i = 0; pattern && i < pattern->count; i++) {
        const VkDescriptorUpdateTemplateEntry *entry = &pattern->entries[i];

        if (names_buffers(entry->descriptorType))
            give(device, (const char *)data + entry->offset, entry->descriptorCount, entry->stride);
    }
    process_unlock();
    return &device->next;
}

static void update_sets(VkDevice handle, uint32_t count, const VkWriteDescriptorSet *writes,
                        uint32_t copy_count, const VkCopyDescriptorSet *copies)
{
    note_writes(device_of(handle), count, writes)
        ->UpdateDescriptorSets(handle, count, writes, copy_count, copies);
}

static void push_set(VkCommandBuffer handle, VkPipelineBindPoint point, VkPipelineLayout layout,
                     uint32_t set, uint32_t count, const VkWriteDescriptorSet *writes)
{
    note_writes(commands_of(handle)->device, count, writes)
        ->CmdPushDescriptorSet(handle, point, layout, set, count, writes);
}

static void push_set2(VkCommandBuffer handle, const void *described)
{
    const struct push_info *info = described;

    note_writes(commands_of(handle)->device, info->count, info->writes)
        ->CmdPushDescriptorSet2(handle, info);
}

static void update_by_template(VkDevice handle, VkDescriptorSet set,
                               VkDescriptorUpdateTemplate pattern, const void *data)
{
    note_template(device_of(handle), pattern, data)
        ->UpdateDescriptorSetWithTemplate(handle, set, pattern, data);
}

static void push_by_template(VkCommandBuffer handle, VkDescriptorUpdateTemplate pattern,
                             VkPipelineLayout layout, uint32_t set, const void *data)
{
    note_template(commands_of(handle)->device, pattern, data)
        ->CmdPushDescriptorSetWithTemplate(handle, pattern, layout, set, data);
}

static void push_by_template2(VkCommandBuffer handle, const void *described)
{
    const struct push_template_info *info = described;

    note_template(commands_of(handle)->device, info->pattern, info->data)
        ->CmdPushDescriptorSetWithTemplate2(handle, info);
}

static VkResult create_template(VkDevice handle, const VkDescriptorUpdateTemplateCreateInfo *info,
                                const VkAllocationCallbacks *allocator,
                                VkDescriptorUpdateTemplate *made)
{
    struct device *device = device_of(handle);
    size_t size = info->descriptorUpdateEntryCount * sizeof(VkDescriptorUpdateTemplateEntry);
    VkResult result = device->next.CreateDescriptorUpdateTemplate(handle, info, allocator, made);
    struct update_template *pattern =
        result == VK_SUCCESS
            ? object_add(&device->templates, (uint64_t)*made, sizeof(*pattern) + size)
            : NULL;

    if (pattern) {
        pattern->count = info->descriptorUpdateEntryCount;
        memcpy(pattern->entries, info->pDescriptorUpdateEntries, size);
    }
    return result;
}

static void destroy_template(VkDevice handle, VkDescriptorUpdateTemplate pattern,
                             const VkAllocationCallbacks *allocator)
{
    struct device *device = device_of(handle);

    free(object_take(&device->templates, (uint64_t)pattern));
    device->next.DestroyDescriptorUpdateTemplate(handle, pattern, allocator);
}

static VkDeviceAddress get_address(VkDevice handle, const VkBufferDeviceAddressInfo *info)
{
    struct device *device = device_of(handle);
    struct side *side;

    process_lock();
    side = buffer_side(device, info->buffer);
    if (side)
        side_give_address(device, side);
    process_unlock();
    return device->next.GetBufferDeviceAddress(handle, info);
}

void descriptors_hook(struct calls *hooks)
{
    hooks->UpdateDescriptorSets = update_sets;
    hooks->UpdateDescriptorSetWithTemplate = update_by_template;
    hooks->CmdPushDescriptorSet = push_set;
    hooks->CmdPushDescriptorSet2 = push_set2;
    hooks->CmdPushDescriptorSetWithTemplate = push_by_template;
    hooks->CmdPushDescriptorSetWithTemplate2 = push_by_template2;
    hooks->CreateDescriptorUpdateTemplate = create_template;
    hooks->DestroyDescriptorUpdateTemplate = destroy_template;
    hooks->GetBufferDeviceAddress = get_address;
}
