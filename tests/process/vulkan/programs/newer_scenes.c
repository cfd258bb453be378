/* Calls that are newer than lavapipe. These scenes need the odd driver. */
#include "scenes.h"
#include "vulkan/newer.h"

#define NEWER(type, name) ((type *)vkGetDeviceProcAddr(gpu.device, name))

/* A pipeline runs once, a shader object of the same code twice, and two others 4 and 8 times. */
static void shaders(void)
{
    const VkShaderStageFlagBits stage = VK_SHADER_STAGE_COMPUTE_BIT;
    const uint32_t values[] = {1, 0};
    const VkSpecializationMapEntry entries[] = {{0, 0, 4}, {1, 4, 4}};
    const VkSpecializationInfo constants = {2, entries, sizeof(values), values};
    const struct shader_info plain = {
        .stage = stage, .code_size = count_code_size, .code = count_code, .entry_point = "main"};
    struct shader_info infos[] = {plain, plain, plain};
    VkDebugUtilsObjectNameInfoEXT naming = INFO(
        DEBUG_UTILS_OBJECT_NAME_INFO_EXT, .objectType = OBJECT_TYPE_SHADER, .pObjectName = "named");
    VkCommandBuffer commands = gpu_begin(0);
    uint64_t made[3];

    infos[0].constants = &constants;
    MUST(NEWER(create_shaders_call, "vkCreateShadersEXT")(gpu.device, 3, infos, NULL, made));
    naming.objectHandle = made[2];
    MUST(EXTENSION(vkSetDebugUtilsObjectNameEXT)(gpu.device, &naming));
    gpu_dispatch(commands, gpu_kernel(NULL, 1, 0), 1);
    for (int i = 0; i < 3; i++) {
        NEWER(bind_shaders_call, "vkCmdBindShadersEXT")(commands, 1, &stage, &made[i]);
        for (int turn = 0; turn < 2 << i; turn++)
            vkCmdDispatch(commands, 1, 1, 1);
    }
    scene_finish(commands);
    NEWER(destroy_shader_call, "vkDestroyShaderEXT")(gpu.device, made[0], NULL);
}

static void host_copies(void)
{
    const VkImageSubresourceLayers part = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};
    const VkExtent3D size = {10, 6, 1};
    const struct host_region regions[] = {{.part = part, .extent = size},
                                          {.part = part, .extent = {1, 1, 1}}};
    const VkImageCopy2 row = INFO(IMAGE_COPY_2, .srcSubresource = part, .extent = {10, 1, 1});
    VkImage image =
        gpu_image(gpu_image_info(VK_FORMAT_R8G8B8A8_UNORM, size, 1, SOURCE | DESTINATION));
    const struct host_copy up = {.image = image, .count = 2, .regions = regions};
    const struct host_copy down = {.image = image, .count = 1, .regions = regions};
    const struct host_image_copy across = {.from = image, .count = 1, .regions = &row};

    MUST(NEWER(host_copy_call, "vkCopyMemoryToImageEXT")(gpu.device, &up));
    MUST(NEWER(host_copy_call, "vkCopyImageToMemory")(gpu.device, &down));
    MUST(NEWER(host_image_copy_call, "vkCopyImageToImage")(gpu.device, &across));
}

/* It pauses with the commands recorded, and then runs them. */
static void generated(void)
{
    VkCommandBuffer commands = gpu_begin(0);

    NEWER(generated_command, "vkCmdExecuteGeneratedCommandsEXT")(commands, false, NULL);
    scene_pause();
    scene_finish(commands);
}

/* Passes that are ended by a newer call, and twice by one that the layer has never heard of. */
static void pass_ends(void)
{
    const char *const ends[] = {"vkCmdEndRendering2EXT", "vkCmdEndRenderingOfTheFuture"};
    const VkRenderingInfo pass = INFO(RENDERING_INFO, .renderArea.extent = {8, 8}, .layerCount = 1);
    VkPipeline kernel = gpu_kernel("work", 1, 0);
    VkCommandBuffer commands = gpu_begin(0);

    for (int i = 0; i < 3; i++) {
        gpu_dispatch(commands, kernel, 1);
        vkCmdBeginRendering(commands, &pass);
        NEWER(described_command, ends[i > 0])(commands, NULL);
    }
    scene_finish(commands);
}

const struct scene newer_scenes[] = {{"shaders", shaders},
                                     {"host_copies", host_copies},
                                     {"generated", generated},
                                     {"pass_ends", pass_ends},
                                     {0}};
