/*
 * What drivers offer and the oldest headers that we build with lack, under names of our own:
 * VK_EXT_shader_object, VK_EXT_host_image_copy, VK_EXT_descriptor_buffer, VK_KHR_map_memory2,
 * VK_KHR_maintenance5 and 6, and calls that have since lost their suffix.
 */
#ifndef ADAPTERS_VULKAN_NEWER_H
#define ADAPTERS_VULKAN_NEWER_H

#include <vulkan/vulkan_core.h>

#define BUFFER_USAGE_2 ((VkStructureType)1000470006)
#define BUFFER_USAGE_DESCRIPTORS 0x04600000U /* of samplers, of resources, and pushed ones */
#define OBJECT_TYPE_SHADER ((VkObjectType)1000482000)

/* VkBufferUsageFlags2CreateInfo, which overrides `usage`. */
struct buffer_usage_2 {
    VkBaseInStructure base;
    uint64_t usage;
};

/* VkShaderCreateInfoEXT */
struct shader_info {
    VkBaseInStructure base;
    VkFlags flags;
    VkShaderStageFlagBits stage;
    VkShaderStageFlags next_stages;
    uint32_t code_type;
    size_t code_size;
    const void *code;
    const char *entry_point; /* or NULL, with binary code */
    uint32_t set_layout_count;
    const VkDescriptorSetLayout *set_layouts;
    uint32_t range_count;
    const VkPushConstantRange *ranges;
    const VkSpecializationInfo *constants;
};

/* VkMemoryToImageCopy and VkImageToMemoryCopy */
struct host_region {
    VkBaseInStructure base;
    const void *memory;
    uint32_t row_length;
    uint32_t image_height;
    VkImageSubresourceLayers part;
    VkOffset3D offset;
    VkExtent3D extent;
};

/* VkCopyMemoryToImageInfo and VkCopyImageToMemoryInfo */
struct host_copy {
    VkBaseInStructure base;
    VkFlags flags;
    VkImage image;
    VkImageLayout layout;
    uint32_t count;
    const struct host_region *regions;
};

/* VkCopyImageToImageInfo */
struct host_image_copy {
    VkBaseInStructure base;
    VkFlags flags;
    VkImage from;
    VkImageLayout from_layout;
    VkImage to;
    VkImageLayout to_layout;
    uint32_t count;
    const VkImageCopy2 *regions;
};

/* VkMemoryMapInfo. VkMemoryUnmapInfo ends after `memory`. */
struct map_info {
    VkBaseInStructure base;
    VkFlags flags;
    VkDeviceMemory memory;
    VkDeviceSize offset;
    VkDeviceSize size;
};

/* VkPushDescriptorSetInfo */
struct push_info {
    VkBaseInStructure base;
    VkShaderStageFlags stages;
    VkPipelineLayout layout;
    uint32_t set;
    uint32_t count;
    const VkWriteDescriptorSet *writes;
};

/* VkPushDescriptorSetWithTemplateInfo */
struct push_template_info {
    VkBaseInStructure base;
    VkDescriptorUpdateTemplate pattern;
    VkPipelineLayout layout;
    uint32_t set;
    const void *data;
};

typedef VkResult map_call(VkDevice, const struct map_info *, void **);
typedef VkResult unmap_call(VkDevice, const struct map_info *);
typedef void push_call(VkCommandBuffer, VkPipelineBindPoint, VkPipelineLayout, uint32_t, uint32_t,
                       const VkWriteDescriptorSet *);
typedef void push_template_call(VkCommandBuffer, VkDescriptorUpdateTemplate, VkPipelineLayout,
                                uint32_t, const void *);
typedef VkResult create_shaders_call(VkDevice, uint32_t, const struct shader_info *,
                                     const VkAllocationCallbacks *, uint64_t *);
typedef void destroy_shader_call(VkDevice, uint64_t, const VkAllocationCallbacks *);
typedef void bind_shaders_call(VkCommandBuffer, uint32_t, const VkShaderStageFlagBits *,
                               const uint64_t *);
typedef VkResult host_copy_call(VkDevice, const struct host_copy *);
typedef VkResult host_image_copy_call(VkDevice, const struct host_image_copy *);
typedef void described_command(VkCommandBuffer, const void *);
typedef void generated_command(VkCommandBuffer, VkBool32, const void *);

#endif
