#include "vulkan/resources.h"

#include <stdlib.h>

#include "common/process.h"
#include "vulkan/memory.h"
#include "vulkan/objects.h"
#include "vulkan/twin_type.h"

static const struct format formats[] = {
#include "vulkan/vulkan-formats.inc"
};

static const struct resource unknown;

static void place(struct device *device, struct range_map *map, uint64_t handle,
                  VkDeviceMemory memory, VkDeviceSize offset)
{
    struct resource *resource;
    struct host_view *view;

    process_lock();
    resource = range_map_find(map, handle);
    view = memory_view(device, memory);
    /* Only the driver knows where an image ends. */
    if (resource && view && !resource->opaque)
        side_bind(device, &resource->side, view,
                  (struct stretch){offset, resource->size ? offset + resource->size : UINT64_MAX});
    process_unlock();
}

static void forget(struct device *device, struct range_map *map, uint64_t handle)
{
    struct resource *resource;

    process_lock();
    resource = range_map_take(map, handle);
    if (resource)
        side_unbind(device, &resource->side);
    process_unlock();
    free(resource);
}

/* The layer copies out the group counts of indirect dispatches, and their conditions. */
static VkBufferCreateInfo made_readable(const VkBufferCreateInfo *info)
{
    VkBufferCreateInfo readable = *info;

    if (info->usage &
        (VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT | VK_BUFFER_USAGE_CONDITIONAL_RENDERING_BIT_EXT))
        readable.usage |= VK_BUFFER_USAGE_TRANSFER_SRC_BIT;
    return readable;
}

static VkResult create_buffer(VkDevice handle, const VkBufferCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkBuffer *made)
{
    struct device *device = device_of(handle);
    const VkBufferCreateInfo readable = made_readable(info);
    const struct buffer_usage_2 *wide = chain_find(info->pNext, BUFFER_USAGE_2);
    VkResult result = device->next.CreateBuffer(handle, &readable, allocator, made);
    struct resource *buffer = result == VK_SUCCESS
                                  ? object_add(&device->buffers, (uint64_t)*made, sizeof(*buffer))
                                  : NULL;
    uint64_t usage = wide ? wide->usage : readable.usage;

    if (buffer) {
        buffer->side.usage = usage;
        buffer->readable = usage & VK_BUFFER_USAGE_TRANSFER_SRC_BIT;
        buffer->size = info->size;
    }
    return result;
}

static void get_buffer_needs(VkDevice handle, VkBuffer buffer, VkMemoryRequirements *needs)
{
    const struct device *device = device_of(handle);

    device->next.GetBufferMemoryRequirements(handle, buffer, needs);
    twin_type_allow(device, needs);
}

static void get_buffer_needs2(VkDevice handle, const VkBufferMemoryRequirementsInfo2 *info,
                              VkMemoryRequirements2 *needs)
{
    const struct device *device = device_of(handle);

    device->next.GetBufferMemoryRequirements2(handle, info, needs);
    twin_type_allow(device, &needs->memoryRequirements);
}

static void get_unmade_buffer_needs(VkDevice handle, const VkDeviceBufferMemoryRequirements *info,
                                    VkMemoryRequirements2 *needs)
{
    const struct device *device = device_of(handle);
    const VkBufferCreateInfo readable = made_readable(info->pCreateInfo);
    VkDeviceBufferMemoryRequirements changed = *info;

    changed.pCreateInfo = &readable;
    device->next.GetDeviceBufferMemoryRequirements(handle, &changed, needs);
    twin_type_allow(device, &needs->memoryRequirements);
}

static void destroy_buffer(VkDevice handle, VkBuffer buffer, const VkAllocationCallbacks *allocator)
{
    struct device *device = device_of(handle);

    forget(device, &device->buffers, (uint64_t)buffer);
    device->next.DestroyBuffer(handle, buffer, allocator);
}

static VkResult bind_buffer(VkDevice handle, VkBuffer buffer, VkDeviceMemory memory,
                            VkDeviceSize offset)
{
    struct device *device = device_of(handle);

    place(device, &device->buffers, (uint64_t)buffer, memory, offset);
    return device->next.BindBufferMemory(handle, buffer, memory, offset);
}

static VkResult bind_buffers(VkDevice handle, uint32_t count, const VkBindBufferMemoryInfo *infos)
{
    struct device *device = device_of(handle);

    for (uint32_t i = 0; i < count; i++)
        place(device, &device->buffers, (uint64_t)infos[i].buffer, infos[i].memory,
              infos[i].memoryOffset);
    return device->next.BindBufferMemory2(handle, count, infos);
}

static struct resource *add_image(struct range_map *map, uint64_t handle, VkFormat format,
                                  uint32_t layers)
{
    struct resource *image = object_add(map, handle, sizeof(*image));

    if (!image)
        return NULL;
    image->layers = layers;
    image->opaque = true;
    for (size_t i = 0; i < sizeof(formats) / sizeof(*formats) && !image->format; i++)
        if (formats[i].format == format)
            image->format = &formats[i];
    return image;
}

/* That of a buffer which is as open to the device's work. */
static uint64_t usage_as_buffer(VkImageUsageFlags usage)
{
    const VkImageUsageFlags copied =
        VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;

    _Static_assert((int)VK_IMAGE_USAGE_TRANSFER_SRC_BIT == VK_BUFFER_USAGE_TRANSFER_SRC_BIT &&
                       (int)VK_IMAGE_USAGE_TRANSFER_DST_BIT == VK_BUFFER_USAGE_TRANSFER_DST_BIT,
                   "images share these bits");
    if (usage & ~(copied | VK_IMAGE_USAGE_SAMPLED_BIT))
        return (usage & copied) | VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT;
    if (usage & VK_IMAGE_USAGE_SAMPLED_BIT)
        return (usage & copied) | VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT;
    return usage;
}

static VkResult create_image(VkDevice handle, const VkImageCreateInfo *info,
                             const VkAllocationCallbacks *allocator, VkImage *made)
{
    struct device *device = device_of(handle);
    VkResult result = device->next.CreateImage(handle, info, allocator, made);
    struct resource *image = result == VK_SUCCESS ? add_image(&device->images, (uint64_t)*made,
                                                              info->format, info->arrayLayers)
                                                  : NULL;

    if (image) {
        image->opaque = info->tiling != VK_IMAGE_TILING_LINEAR;
        image->side.usage = usage_as_buffer(info->usage);
    }
    return result;
}

static void destroy_image(VkDevice handle, VkImage image, const VkAllocationCallbacks *allocator)
{
    struct device *device = device_of(handle);

    forget(device, &device->images, (uint64_t)image);
    device->next.DestroyImage(handle, image, allocator);
}

static VkResult bind_image(VkDevice handle, VkImage image, VkDeviceMemory memory,
                           VkDeviceSize offset)
{
    struct device *device = device_of(handle);

    place(device, &device->images, (uint64_t)image, memory, offset);
    return device->next.BindImageMemory(handle, image, memory, offset);
}

static VkResult bind_images(VkDevice handle, uint32_t count, const VkBindImageMemoryInfo *infos)
{
    struct device *device = device_of(handle);

    for (uint32_t i = 0; i < count; i++)
        place(device, &device->images, (uint64_t)infos[i].image, infos[i].memory,
              infos[i].memoryOffset);
    return device->next.BindImageMemory2(handle, count, infos);
}

static VkResult create_swapchain(VkDevice handle, const VkSwapchainCreateInfoKHR *info,
                                 const VkAllocationCallbacks *allocator, VkSwapchainKHR *made)
{
    struct device *device = device_of(handle);
    VkResult result = device->next.CreateSwapchainKHR(handle, info, allocator, made);

    if (result == VK_SUCCESS)
        add_image(&device->swapchains, (uint64_t)*made, info->imageFormat, info->imageArrayLayers);
    return result;
}

/* Its images stay in the map until their handles come back, or the device goes. */
static void destroy_swapchain(VkDevice handle, VkSwapchainKHR swapchain,
                              const VkAllocationCallbacks *allocator)
{
    struct device *device = device_of(handle);

    free(object_take(&device->swapchains, (uint64_t)swapchain));
    device->next.DestroySwapchainKHR(handle, swapchain, allocator);
}

static VkResult get_swapchain_images(VkDevice handle, VkSwapchainKHR swapchain, uint32_t *count,
                                     VkImage *images)
{
    struct device *device = device_of(handle);
    const struct resource *model = object_find(&device->swapchains, (uint64_t)swapchain);
    VkResult result = device->next.GetSwapchainImagesKHR(handle, swapchain, count, images);

    if (result < 0 || !images || !model || !model->format)
        return result;
    for (uint32_t i = 0; i < *count; i++) {
        const struct resource *known = image_of(device, images[i]);

        /* Another thread may be reading one that was asked for before. */
        if (known->format != model->format || known->layers != model->layers)
            add_image(&device->images, (uint64_t)images[i], model->format->format, model->layers);
    }
    return result;
}

const struct resource *buffer_of(struct device *device, VkBuffer handle)
{
    const struct resource *buffer = object_find(&device->buffers, (uint64_t)handle);

    return buffer ? buffer : &unknown;
}

struct side *buffer_side(struct device *device, VkBuffer handle)
{
    struct resource *buffer = range_map_find(&device->buffers, (uint64_t)handle);

    return buffer ? &buffer->side : NULL;
}

const struct resource *image_of(struct device *device, VkImage handle)
{
    const struct resource *image = object_find(&device->images, (uint64_t)handle);

    return image ? image : &unknown;
}

void resources_destroy(struct device *device)
{
    objects_destroy(&device->buffers, free);
    objects_destroy(&device->images, free);
    objects_destroy(&device->swapchains, free);
}

void resources_hook(struct calls *hooks)
{
    hooks->CreateBuffer = create_buffer;
    hooks->GetBufferMemoryRequirements = get_buffer_needs;
    hooks->GetBufferMemoryRequirements2 = get_buffer_needs2;
    hooks->GetDeviceBufferMemoryRequirements = get_unmade_buffer_needs;
    hooks->DestroyBuffer = destroy_buffer;
    hooks->BindBufferMemory = bind_buffer;
    hooks->BindBufferMemory2 = bind_buffers;
    hooks->CreateImage = create_image;
    hooks->DestroyImage = destroy_image;
    hooks->BindImageMemory = bind_image;
    hooks->BindImageMemory2 = bind_images;
    hooks->CreateSwapchainKHR = create_swapchain;
    hooks->DestroySwapchainKHR = destroy_swapchain;
    hooks->GetSwapchainImagesKHR = get_swapchain_images;
}
