/* The commands that copy, blit and fill, and the copies of images that the host makes itself. */
#include <stdlib.h>

#include "vulkan/commands.h"
#include "vulkan/replay.h"
#include "vulkan/resources.h"

/* A command that is being described. */
struct copy {
    struct commands *commands;
    const struct resource *from;
    const struct resource *to;
    uint64_t bytes; /* TELEM_UNKNOWN for a format that the layer does not know */
};

static struct copy describe(VkCommandBuffer handle, VkBuffer from_buffer, VkImage from_image,
                            VkBuffer to_buffer, VkImage to_image)
{
    struct commands *commands = commands_of(handle);
    struct device *device = commands->device;

    return (struct copy){commands,
                         from_image ? image_of(device, from_image) : buffer_of(device, from_buffer),
                         to_image ? image_of(device, to_image) : buffer_of(device, to_buffer), 0};
}

static uint64_t aspect_bytes(const struct format *format, VkImageAspectFlags aspects)
{
    return (aspects & VK_IMAGE_ASPECT_COLOR_BIT ? format->block_bytes : 0) +
           (aspects & VK_IMAGE_ASPECT_DEPTH_BIT ? format->depth_bytes : 0) +
           (aspects & VK_IMAGE_ASPECT_STENCIL_BIT ? 1 : 0) +
           (aspects & VK_IMAGE_ASPECT_PLANE_0_BIT ? format->plane_bytes[0] : 0) +
           (aspects & VK_IMAGE_ASPECT_PLANE_1_BIT ? format->plane_bytes[1] : 0) +
           (aspects & VK_IMAGE_ASPECT_PLANE_2_BIT ? format->plane_bytes[2] : 0);
}

static uint64_t blocks_in(uint64_t texels, uint64_t block)
{
    return (texels + block - 1) / block;
}

static void add_texels(struct copy *copy, const struct resource *image,
                       VkImageSubresourceLayers part, VkExtent3D extent)
{
    const struct format *format = image->format;
    uint32_t layers = part.layerCount == VK_REMAINING_ARRAY_LAYERS
                          ? image->layers - part.baseArrayLayer
                          : part.layerCount;

    if (!format) {
        copy->bytes = TELEM_UNKNOWN;
        return;
    }
    /* An image has layers or depth. A copy from the one kind to the other gives both. */
    copy->bytes += aspect_bytes(format, part.aspectMask) *
                   blocks_in(extent.width, format->block.width) *
                   blocks_in(extent.height, format->block.height) *
                   (layers > 1 ? layers : blocks_in(extent.depth, format->block.depth));
}

static const struct calls *begin_transfer(struct commands *commands, enum transfer kind,
                                          uint64_t bytes)
{
    commands_begin_step(
        commands, (struct step){.kind = STEP_TRANSFER, .transfer = {.kind = kind, .bytes = bytes}},
        NULL);
    return commands->next;
}

static struct step_end end_of(const struct resource *resource)
{
    /* Only a buffer has a size. */
    return (struct step_end){resource->size ? (VkBuffer)resource->key.first : VK_NULL_HANDLE,
                             resource->side.place};
}

static const struct calls *begin_copy(const struct copy *copy)
{
    const struct step step = {
        .kind = STEP_TRANSFER,
        .transfer = {TRANSFER_COPY, copy->bytes, end_of(copy->from), end_of(copy->to)}};

    commands_begin_step(copy->commands, step, NULL);
    return copy->commands->next;
}

static void copy_buffer(VkCommandBuffer handle, VkBuffer from, VkBuffer to, uint32_t count,
                        const VkBufferCopy *regions)
{
    struct copy copy = describe(handle, from, VK_NULL_HANDLE, to, VK_NULL_HANDLE);

    for (uint32_t i = 0; i < count; i++)
        copy.bytes += regions[i].size;
    begin_copy(&copy)->CmdCopyBuffer(handle, from, to, count, regions);
    commands_end_step(copy.commands);
}

static void copy_buffer2(VkCommandBuffer handle, const VkCopyBufferInfo2 *info)
{
    struct copy copy =
        describe(handle, info->srcBuffer, VK_NULL_HANDLE, info->dstBuffer, VK_NULL_HANDLE);

    for (uint32_t i = 0; i < info->regionCount; i++)
        copy.bytes += info->pRegions[i].size;
    begin_copy(&copy)->CmdCopyBuffer2(handle, info);
    commands_end_step(copy.commands);
}

static void copy_to_image(VkCommandBuffer handle, VkBuffer from, VkImage to, VkImageLayout layout,
                          uint32_t count, const VkBufferImageCopy *regions)
{
    struct copy copy = describe(handle, from, VK_NULL_HANDLE, VK_NULL_HANDLE, to);

    for (uint32_t i = 0; i < count; i++)
        add_texels(&copy, copy.to, regions[i].imageSubresource, regions[i].imageExtent);
    begin_copy(&copy)->CmdCopyBufferToImage(handle, from, to, layout, count, regions);
    commands_end_step(copy.commands);
}

static void copy_to_image2(VkCommandBuffer handle, const VkCopyBufferToImageInfo2 *info)
{
    struct copy copy =
        describe(handle, info->srcBuffer, VK_NULL_HANDLE, VK_NULL_HANDLE, info->dstImage);

    for (uint32_t i = 0; i < info->regionCount; i++)
        add_texels(&copy, copy.to, info->pRegions[i].imageSubresource,
                   info->pRegions[i].imageExtent);
    begin_copy(&copy)->CmdCopyBufferToImage2(handle, info);
    commands_end_step(copy.commands);
}

static void copy_from_image(VkCommandBuffer handle, VkImage from, VkImageLayout layout, VkBuffer to,
                            uint32_t count, const VkBufferImageCopy *regions)
{
    struct copy copy = describe(handle, VK_NULL_HANDLE, from, to, VK_NULL_HANDLE);

    for (uint32_t i = 0; i < count; i++)
        add_texels(&copy, copy.from, regions[i].imageSubresource, regions[i].imageExtent);
    begin_copy(&copy)->CmdCopyImageToBuffer(handle, from, layout, to, count, regions);
    commands_end_step(copy.commands);
}

static void copy_from_image2(VkCommandBuffer handle, const VkCopyImageToBufferInfo2 *info)
{
    struct copy copy =
        describe(handle, VK_NULL_HANDLE, info->srcImage, info->dstBuffer, VK_NULL_HANDLE);

    for (uint32_t i = 0; i < info->regionCount; i++)
        add_texels(&copy, copy.from, info->pRegions[i].imageSubresource,
                   info->pRegions[i].imageExtent);
    begin_copy(&copy)->CmdCopyImageToBuffer2(handle, info);
    commands_end_step(copy.commands);
}

static void copy_image(VkCommandBuffer handle, VkImage from, VkImageLayout from_layout, VkImage to,
                       VkImageLayout to_layout, uint32_t count, const VkImageCopy *regions)
{
    struct copy copy = describe(handle, VK_NULL_HANDLE, from, VK_NULL_HANDLE, to);

    for (uint32_t i = 0; i < count; i++)
        add_texels(&copy, copy.from, regions[i].srcSubresource, regions[i].extent);
    begin_copy(&copy)->CmdCopyImage(handle, from, from_layout, to, to_layout, count, regions);
    commands_end_step(copy.commands);
}

static void copy_image2(VkCommandBuffer handle, const VkCopyImageInfo2 *info)
{
    struct copy copy =
        describe(handle, VK_NULL_HANDLE, info->srcImage, VK_NULL_HANDLE, info->dstImage);

    for (uint32_t i = 0; i < info->regionCount; i++)
        add_texels(&copy, copy.from, info->pRegions[i].srcSubresource, info->pRegions[i].extent);
    begin_copy(&copy)->CmdCopyImage2(handle, info);
    commands_end_step(copy.commands);
}

static VkExtent3D extent_between(const VkOffset3D corners[2])
{
    return (VkExtent3D){(uint32_t)abs(corners[1].x - corners[0].x),
                        (uint32_t)abs(corners[1].y - corners[0].y),
                        (uint32_t)abs(corners[1].z - corners[0].z)};
}

/* A blit scales and converts on the device, so what crosses the bus is the host's image. */
static void add_blit(struct copy *copy, const VkImageBlit *region)
{
    if (copy->from->side.place > copy->to->side.place)
        add_texels(copy, copy->from, region->srcSubresource, extent_between(region->srcOffsets));
    else
        add_texels(copy, copy->to, region->dstSubresource, extent_between(region->dstOffsets));
}

static void blit_image(VkCommandBuffer handle, VkImage from, VkImageLayout from_layout, VkImage to,
                       VkImageLayout to_layout, uint32_t count, const VkImageBlit *regions,
                       VkFilter filter)
{
    struct copy copy = describe(handle, VK_NULL_HANDLE, from, VK_NULL_HANDLE, to);

    for (uint32_t i = 0; i < count; i++)
        add_blit(&copy, &regions[i]);
    begin_copy(&copy)->CmdBlitImage(handle, from, from_layout, to, to_layout, count, regions,
                                    filter);
    commands_end_step(copy.commands);
}

static void blit_image2(VkCommandBuffer handle, const VkBlitImageInfo2 *info)
{
    struct copy copy =
        describe(handle, VK_NULL_HANDLE, info->srcImage, VK_NULL_HANDLE, info->dstImage);

    for (uint32_t i = 0; i < info->regionCount; i++) {
        const VkImageBlit2 *region = &info->pRegions[i];
        const VkImageBlit plain = {region->srcSubresource,
                                   {region->srcOffsets[0], region->srcOffsets[1]},
                                   region->dstSubresource,
                                   {region->dstOffsets[0], region->dstOffsets[1]}};

        add_blit(&copy, &plain);
    }
    begin_copy(&copy)->CmdBlitImage2(handle, info);
    commands_end_step(copy.commands);
}

static void resolve_image(VkCommandBuffer handle, VkImage from, VkImageLayout from_layout,
                          VkImage to, VkImageLayout to_layout, uint32_t count,
                          const VkImageResolve *regions)
{
    struct copy copy = describe(handle, VK_NULL_HANDLE, from, VK_NULL_HANDLE, to);

    for (uint32_t i = 0; i < count; i++)
        add_texels(&copy, copy.to, regions[i].dstSubresource, regions[i].extent);
    begin_copy(&copy)->CmdResolveImage(handle, from, from_layout, to, to_layout, count, regions);
    commands_end_step(copy.commands);
}

static void resolve_image2(VkCommandBuffer handle, const VkResolveImageInfo2 *info)
{
    struct copy copy =
        describe(handle, VK_NULL_HANDLE, info->srcImage, VK_NULL_HANDLE, info->dstImage);

    for (uint32_t i = 0; i < info->regionCount; i++)
        add_texels(&copy, copy.to, info->pRegions[i].dstSubresource, info->pRegions[i].extent);
    begin_copy(&copy)->CmdResolveImage2(handle, info);
    commands_end_step(copy.commands);
}

static void clear_colour(VkCommandBuffer handle, VkImage image, VkImageLayout layout,
                         const VkClearColorValue *value, uint32_t count,
                         const VkImageSubresourceRange *ranges)
{
    struct commands *commands = commands_of(handle);

    commands_begin_step(commands, (struct step){.kind = STEP_DRAWING}, NULL);
    commands->next->CmdClearColorImage(handle, image, layout, value, count, ranges);
    commands_end_step(commands);
}

static void clear_depth(VkCommandBuffer handle, VkImage image, VkImageLayout layout,
                        const VkClearDepthStencilValue *value, uint32_t count,
                        const VkImageSubresourceRange *ranges)
{
    struct commands *commands = commands_of(handle);

    commands_begin_step(commands, (struct step){.kind = STEP_DRAWING}, NULL);
    commands->next->CmdClearDepthStencilImage(handle, image, layout, value, count, ranges);
    commands_end_step(commands);
}

static void update_buffer(VkCommandBuffer handle, VkBuffer buffer, VkDeviceSize offset,
                          VkDeviceSize size, const void *data)
{
    struct commands *commands = commands_of(handle);

    begin_transfer(commands, TRANSFER_UPLOAD, size)
        ->CmdUpdateBuffer(handle, buffer, offset, size, data);
    commands_end_step(commands);
}

static void fill_buffer(VkCommandBuffer handle, VkBuffer buffer, VkDeviceSize offset,
                        VkDeviceSize size, uint32_t word)
{
    struct commands *commands = commands_of(handle);
    uint64_t bytes = size;

    if (size == VK_WHOLE_SIZE)
        bytes = (buffer_of(commands->device, buffer)->size - offset) / sizeof(word) * sizeof(word);
    begin_transfer(commands, TRANSFER_FILL, bytes)
        ->CmdFillBuffer(handle, buffer, offset, size, word);
    commands_end_step(commands);
}

static VkResult count_on_host(VkResult result, enum transfer kind, uint64_t bytes)
{
    if (result == VK_SUCCESS)
        transfer_count_bytes(kind, bytes, telem_site_path());
    return result;
}

static uint64_t host_bytes(struct device *device, const struct host_copy *info)
{
    const struct resource *image = image_of(device, info->image);
    struct copy copy = {0};

    for (uint32_t i = 0; i < info->count; i++)
        add_texels(&copy, image, info->regions[i].part, info->regions[i].extent);
    return copy.bytes;
}

static VkResult host_to_image(VkDevice handle, const struct host_copy *info)
{
    struct device *device = device_of(handle);

    return count_on_host(device->next.CopyMemoryToImage(handle, info), TRANSFER_UPLOAD,
                         host_bytes(device, info));
}

static VkResult host_from_image(VkDevice handle, const struct host_copy *info)
{
    struct device *device = device_of(handle);

    return count_on_host(device->next.CopyImageToMemory(handle, info), TRANSFER_DOWNLOAD,
                         host_bytes(device, info));
}

static VkResult host_between_images(VkDevice handle, const struct host_image_copy *info)
{
    struct device *device = device_of(handle);
    const struct resource *image = image_of(device, info->from);
    struct copy copy = {0};

    for (uint32_t i = 0; i < info->count; i++)
        add_texels(&copy, image, info->regions[i].srcSubresource, info->regions[i].extent);
    return count_on_host(device->next.CopyImageToImage(handle, info), TRANSFER_COPY, copy.bytes);
}

void transfers_hook(struct calls *hooks)
{
    hooks->CmdCopyBuffer = copy_buffer;
    hooks->CmdCopyBuffer2 = copy_buffer2;
    hooks->CmdCopyBufferToImage = copy_to_image;
    hooks->CmdCopyBufferToImage2 = copy_to_image2;
    hooks->CmdCopyImageToBuffer = copy_from_image;
    hooks->CmdCopyImageToBuffer2 = copy_from_image2;
    hooks->CmdCopyImage = copy_image;
    hooks->CmdCopyImage2 = copy_image2;
    hooks->CmdBlitImage = blit_image;
    hooks->CmdBlitImage2 = blit_image2;
    hooks->CmdResolveImage = resolve_image;
    hooks->CmdResolveImage2 = resolve_image2;
    hooks->CmdClearColorImage = clear_colour;
    hooks->CmdClearDepthStencilImage = clear_depth;
    hooks->CmdUpdateBuffer = update_buffer;
    hooks->CmdFillBuffer = fill_buffer;
    hooks->CopyMemoryToImage = host_to_image;
    hooks->CopyImageToMemory = host_from_image;
    hooks->CopyImageToImage = host_between_images;
}
