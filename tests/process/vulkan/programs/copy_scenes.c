#include <telemetry/accel.h>

#include "scenes.h"

enum { ROOM = 4096 };

static void after_copy(VkCommandBuffer commands)
{
    gpu_barrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT,
                VK_PIPELINE_STAGE_TRANSFER_BIT,
                VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT);
}

static void copy(VkCommandBuffer commands, VkBuffer from, VkBuffer to, VkDeviceSize bytes)
{
    vkCmdCopyBuffer(commands, from, to, 1, &(VkBufferCopy){.size = bytes});
    after_copy(commands);
}

/* Each copy has a size of its own, a power of two, so that a total tells which it holds. */
static void buffers(void)
{
    VkBuffer staging = gpu_buffer(ROOM, SOURCE, 0).handle;
    VkBuffer readback = gpu_buffer(ROOM, DESTINATION, 0).handle;
    VkBuffer either = gpu_buffer(ROOM, SOURCE | DESTINATION, 0).handle;
    VkBuffer tensor = gpu_buffer(ROOM, STORAGE | SOURCE | DESTINATION, 0).handle;
    VkBuffer other = gpu_buffer(ROOM, STORAGE | SOURCE | DESTINATION, 0).handle;
    VkBufferCopy2 halves[] = {INFO(BUFFER_COPY_2, .size = 128),
                              INFO(BUFFER_COPY_2, .dstOffset = 512, .size = 128)};
    VkCopyBufferInfo2 in_two = INFO(COPY_BUFFER_INFO_2, .srcBuffer = tensor, .dstBuffer = readback,
                                    .regionCount = 2, .pRegions = halves);
    VkCommandBuffer commands = gpu_begin(0);

    copy(commands, staging, tensor, 1);
    copy(commands, either, tensor, 2);
    copy(commands, staging, either, 4);
    copy(commands, tensor, either, 8);
    copy(commands, either, readback, 16);
    copy(commands, tensor, other, 32);
    copy(commands, staging, readback, 64);
    vkCmdCopyBuffer2(commands, &in_two);
    after_copy(commands);
    vkCmdUpdateBuffer(commands, tensor, 0, 512, (char[512]){0});
    vkCmdFillBuffer(commands, other, ROOM - 1024, VK_WHOLE_SIZE, 0);
    after_copy(commands);
    scene_finish(commands);
    gpu_run(commands);
    scene_pause();
}

/* For the odd driver's `discrete`: type 1 is the host's, and type 2 only the device's. */
static void discrete(void)
{
    const VkBufferUsageFlags all = STORAGE | SOURCE | DESTINATION;
    VkBuffer host = gpu_buffer(ROOM, all, 1).handle;
    VkBuffer device = gpu_buffer(2 * ROOM, SOURCE | DESTINATION, 2).handle;
    VkBuffer window = gpu_buffer(4 * ROOM, all, 0).handle;
    VkCommandBuffer commands = gpu_begin(0);

    copy(commands, host, device, 1);
    copy(commands, device, host, 2);
    copy(commands, device, window, 4);
    scene_finish(commands);
    scene_pause();
}

static VkImage make_ready(VkCommandBuffer commands, VkImageCreateInfo info,
                          VkImageAspectFlags aspects)
{
    VkImage image = gpu_image(info);
    VkImageMemoryBarrier barrier =
        INFO(IMAGE_MEMORY_BARRIER, .newLayout = VK_IMAGE_LAYOUT_GENERAL, .image = image,
             .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
             .subresourceRange = {aspects, 0, 1, 0, info.arrayLayers});

    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 1, &barrier);
    return image;
}

static VkImage ready_image(VkCommandBuffer commands, VkFormat format, VkImageAspectFlags aspects,
                           VkExtent3D extent, uint32_t layers, VkImageUsageFlags usage)
{
    return make_ready(commands, gpu_image_info(format, extent, layers, usage), aspects);
}

static void images(void)
{
    const VkImageLayout layout = VK_IMAGE_LAYOUT_GENERAL;
    const VkImageAspectFlags colour = VK_IMAGE_ASPECT_COLOR_BIT;
    const VkImageAspectFlags depth = VK_IMAGE_ASPECT_DEPTH_BIT;
    const VkImageAspectFlags stencil = VK_IMAGE_ASPECT_STENCIL_BIT;
    const VkImageUsageFlags both = SOURCE | DESTINATION;
    const VkExtent3D flat = {10, 6, 1};
    const VkExtent3D deep = {10, 6, 3};
    VkBuffer host = gpu_buffer(ROOM, SOURCE | DESTINATION, 0).handle;
    VkCommandBuffer commands = gpu_begin(0);
    VkImage array = ready_image(commands, VK_FORMAT_R16G16B16A16_UINT, colour, flat, 3, both);
    VkImage volume = ready_image(commands, VK_FORMAT_R16G16B16A16_UINT, colour, deep, 1, both);
    VkImage packed = ready_image(commands, VK_FORMAT_BC1_RGB_UNORM_BLOCK, colour, flat, 1, both);
    VkImage z = ready_image(commands, VK_FORMAT_D24_UNORM_S8_UINT, depth | stencil, flat, 1, both);
    VkBufferImageCopy layers = {.imageSubresource = {colour, 0, 0, 3}, .imageExtent = flat};
    VkBufferImageCopy parts[] = {
        {.imageSubresource = {depth, 0, 0, 1}, .imageExtent = flat},
        {.bufferOffset = 1024, .imageSubresource = {stencil, 0, 0, 1}, .imageExtent = flat}};
    VkImageCopy across = {
        .srcSubresource = {colour, 0, 0, 3}, .dstSubresource = {colour, 0, 0, 1}, .extent = deep};
    VkBufferImageCopy2 blocks =
        INFO(BUFFER_IMAGE_COPY_2, .imageSubresource = {colour, 0, 0, 1}, .imageExtent = flat);
    VkCopyBufferToImageInfo2 up =
        INFO(COPY_BUFFER_TO_IMAGE_INFO_2, .srcBuffer = host, .dstImage = packed,
             .dstImageLayout = layout, .regionCount = 1, .pRegions = &blocks);
    VkCopyImageToBufferInfo2 down =
        INFO(COPY_IMAGE_TO_BUFFER_INFO_2, .srcImage = packed, .srcImageLayout = layout,
             .dstBuffer = host, .regionCount = 1, .pRegions = &blocks);
    VkImageCopy2 slice = INFO(IMAGE_COPY_2, .srcSubresource = {colour, 0, 0, 1},
                              .dstSubresource = {colour, 0, 0, 1}, .extent = flat);
    VkCopyImageInfo2 back =
        INFO(COPY_IMAGE_INFO_2, .srcImage = volume, .srcImageLayout = layout, .dstImage = array,
             .dstImageLayout = layout, .regionCount = 1, .pRegions = &slice);

    vkCmdCopyBufferToImage(commands, host, array, layout, 1, &layers);
    vkCmdCopyBufferToImage2(commands, &up);
    after_copy(commands);
    vkCmdCopyImage(commands, array, layout, volume, layout, 1, &across);
    vkCmdCopyImageToBuffer(commands, z, layout, host, 2, parts);
    after_copy(commands);
    vkCmdCopyImage2(commands, &back);
    vkCmdCopyImageToBuffer2(commands, &down);
    scene_finish(commands);
}

enum { COLOUR = VK_IMAGE_ASPECT_COLOR_BIT };

static const VkImageSubresourceLayers first_layer = {COLOUR, 0, 0, 1};

static VkImage square(VkCommandBuffer commands, VkFormat format, VkImageTiling tiling,
                      VkSampleCountFlagBits samples, VkImageUsageFlags usage)
{
    VkImageCreateInfo info = gpu_image_info(format, (VkExtent3D){16, 16, 1}, 1, usage);

    info.tiling = tiling;
    info.samples = samples;
    return make_ready(commands, info, COLOUR);
}

/* The source's corners are swapped, which mirrors it. */
static void blit(VkCommandBuffer commands, VkImage from, int32_t from_side, VkImage to,
                 int32_t to_side)
{
    VkImageBlit region = {first_layer,
                          {{from_side, from_side, 0}, {0, 0, 1}},
                          first_layer,
                          {{0, 0, 0}, {to_side, to_side, 1}}};

    vkCmdBlitImage(commands, from, VK_IMAGE_LAYOUT_GENERAL, to, VK_IMAGE_LAYOUT_GENERAL, 1, &region,
                   VK_FILTER_NEAREST);
    after_copy(commands);
}

/* The host's images are linear, with 4 bytes to a texel. The device's `wide` one has 8. */
static void blits(void)
{
    const VkImageLayout layout = VK_IMAGE_LAYOUT_GENERAL;
    const VkFormat narrow = VK_FORMAT_R8G8B8A8_UNORM;
    const VkImageUsageFlags both = SOURCE | DESTINATION;
    VkCommandBuffer commands = gpu_begin(0);
    VkImage picture = square(commands, narrow, VK_IMAGE_TILING_LINEAR, 1, SOURCE);
    VkImage screenshot = square(commands, narrow, VK_IMAGE_TILING_LINEAR, 1, DESTINATION);
    VkImage wide =
        square(commands, VK_FORMAT_R16G16B16A16_SFLOAT, VK_IMAGE_TILING_OPTIMAL, 1, both);
    VkImage plain = square(commands, narrow, VK_IMAGE_TILING_OPTIMAL, 1, both);
    VkImage sampled = square(commands, narrow, VK_IMAGE_TILING_OPTIMAL, 4, both);
    VkImageResolve resolve = {
        .srcSubresource = first_layer, .dstSubresource = first_layer, .extent = {5, 1, 1}};
    VkImageResolve2 resolve2 = INFO(IMAGE_RESOLVE_2, .srcSubresource = first_layer,
                                    .dstSubresource = first_layer, .extent = {7, 1, 1});
    VkResolveImageInfo2 resolving =
        INFO(RESOLVE_IMAGE_INFO_2, .srcImage = sampled, .srcImageLayout = layout, .dstImage = plain,
             .dstImageLayout = layout, .regionCount = 1, .pRegions = &resolve2);
    VkImageBlit2 blit2 =
        INFO(IMAGE_BLIT_2, .srcSubresource = first_layer, .srcOffsets[1] = {16, 16, 1},
             .dstSubresource = first_layer, .dstOffsets = {{2, 2, 0}, {6, 6, 1}});
    VkBlitImageInfo2 blitting =
        INFO(BLIT_IMAGE_INFO_2, .srcImage = plain, .srcImageLayout = layout, .dstImage = wide,
             .dstImageLayout = layout, .regionCount = 1, .pRegions = &blit2);

    blit(commands, picture, 2, wide, 16);
    blit(commands, wide, 16, screenshot, 3);
    vkCmdResolveImage(commands, sampled, layout, screenshot, layout, 1, &resolve);
    vkCmdResolveImage2(commands, &resolving);
    after_copy(commands);
    vkCmdBlitImage2(commands, &blitting);
    scene_finish(commands);
}

static void clear(void)
{
    VkCommandBuffer commands = gpu_begin(0);
    VkImage image = ready_image(commands, VK_FORMAT_R8G8B8A8_UNORM, COLOUR,
                                (VkExtent3D){512, 512, 1}, 1, DESTINATION);

    vkCmdClearColorImage(commands, image, VK_IMAGE_LAYOUT_GENERAL, &(VkClearColorValue){0}, 1,
                         &(VkImageSubresourceRange){COLOUR, 0, 1, 0, 1});
    scene_finish(commands);
}

static void render(VkCommandBuffer commands, VkImageView view, VkRenderingFlags flags)
{
    VkRenderingAttachmentInfo target =
        INFO(RENDERING_ATTACHMENT_INFO, .imageView = view, .imageLayout = VK_IMAGE_LAYOUT_GENERAL,
             .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR);
    VkRenderingInfo info =
        INFO(RENDERING_INFO, .flags = flags, .renderArea = {{0, 0}, {512, 512}}, .layerCount = 1,
             .colorAttachmentCount = 1, .pColorAttachments = &target);

    vkCmdBeginRendering(commands, &info);
    vkCmdEndRendering(commands);
}

/* A whole pass; then, between two dispatches, one that is suspended from one buffer to the next. */
static void passes(void)
{
    VkPipeline kernel = gpu_kernel("work", 1, 0);
    VkCommandBuffer commands = gpu_begin(0);
    VkCommandBuffer parts[] = {gpu_begin(0), gpu_begin(0)};
    VkImageViewCreateInfo info = INFO(IMAGE_VIEW_CREATE_INFO, .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                      .format = VK_FORMAT_R8G8B8A8_UNORM,
                                      .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1});
    VkImageView view;

    info.image = ready_image(commands, info.format, VK_IMAGE_ASPECT_COLOR_BIT,
                             (VkExtent3D){512, 512, 1}, 1, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT);
    MUST(vkCreateImageView(gpu.device, &info, NULL, &view));
    render(commands, view, 0);
    scene_finish(commands);
    scene_pause();

    gpu_dispatch(parts[0], kernel, 1);
    render(parts[0], view, VK_RENDERING_SUSPENDING_BIT);
    render(parts[1], view, VK_RENDERING_RESUMING_BIT);
    gpu_dispatch(parts[1], kernel, 1);
    MUST(vkEndCommandBuffer(parts[0]));
    MUST(vkEndCommandBuffer(parts[1]));
    scene_open_gate();
    scene_submit_gated(2, parts, VK_NULL_HANDLE);
    MUST(vkQueueWaitIdle(gpu.queue));
    vkDestroyImageView(gpu.device, view, NULL);
}

static void counts_for_itself(void)
{
    telem_accel accel = TELEM_ACCEL_INIT;
    VkCommandBuffer commands = gpu_begin(0);

    telem_accel_register(&accel, NULL, 0);
    copy(commands, gpu_buffer(ROOM, SOURCE, 0).handle,
         gpu_buffer(ROOM, STORAGE | DESTINATION, 0).handle, ROOM);
    scene_finish(commands);
    telem_counter_add(accel.upload_bytes, ROOM);
    telem_accel_submit(&accel, NULL, 0);
}

const struct scene copy_scenes[] = {
    {"buffers", buffers},
    {"discrete", discrete},
    {"images", images},
    {"blits", blits},
    {"clear", clear},
    {"passes", passes},
    {"counts_for_itself", counts_for_itself},
    {0},
};
