/* Ways to get data to and from a kernel. These scenes choose the kernel's buffer themselves. */
#include <stdlib.h>

#include "scenes.h"

enum { ROOM = 256, UP = 64, DOWN = 4, ANY_USE = STORAGE | SOURCE | DESTINATION };

static void run_copy(struct buffer from, struct buffer to, VkDeviceSize bytes)
{
    VkCommandBuffer commands = gpu_begin(0);

    vkCmdCopyBuffer(commands, from.handle, to.handle, 1, &(VkBufferCopy){.size = bytes});
    scene_finish(commands);
}

static void run_kernel(void)
{
    gpu_run(gpu_one_dispatch(gpu_kernel("work", 1, 0), 1, 0));
}

static void map(struct buffer *buffer)
{
    MUST(vkMapMemory(gpu.device, buffer->memory, 0, VK_WHOLE_SIZE, 0, (void **)&buffer->words));
}

/* The upload comes before any kernel has the tensor. */
static void stage(struct buffer up, struct buffer tensor, struct buffer down)
{
    up.words[0] = 41;
    run_copy(up, tensor, UP);
    gpu_give(tensor.handle);
    run_kernel();
    run_copy(tensor, down, DOWN);
    gpu_require(down.words[0] == 42, "the kernel's result");
}

static void plain_staging(void)
{
    stage(gpu_buffer(ROOM, SOURCE, 0), gpu_unmapped_buffer(ROOM, ANY_USE, 0),
          gpu_buffer(ROOM, DESTINATION, 0));
}

static void staging_of_any_use(void)
{
    stage(gpu_buffer(ROOM, ANY_USE, 0), gpu_unmapped_buffer(ROOM, ANY_USE, 0),
          gpu_buffer(ROOM, ANY_USE, 0));
}

static void one_staging_buffer(void)
{
    struct buffer staging = gpu_buffer(ROOM, ANY_USE, 0);

    stage(staging, gpu_unmapped_buffer(ROOM, ANY_USE, 0), staging);
}

static void staging_of_both_kinds(void)
{
    stage(gpu_buffer(ROOM, SOURCE, 0), gpu_unmapped_buffer(ROOM, ANY_USE, 0),
          gpu_buffer(ROOM, ANY_USE, 0));
}

static void everything_mapped(void)
{
    stage(gpu_buffer(ROOM, ANY_USE, 0), gpu_buffer(ROOM, ANY_USE, 0), gpu_buffer(ROOM, ANY_USE, 0));
}

/* Only the staging buffer's part of an allocation is mapped. */
static void mapped_beside(void)
{
    struct buffer block = gpu_unmapped_buffer(2 * ROOM, DESTINATION, 0);
    VkBufferCreateInfo info = INFO(BUFFER_CREATE_INFO, .size = ROOM, .usage = ANY_USE);
    struct buffer tensor = {0};

    MUST(vkCreateBuffer(gpu.device, &info, NULL, &tensor.handle));
    MUST(vkBindBufferMemory(gpu.device, tensor.handle, block.memory, ROOM));
    MUST(vkMapMemory(gpu.device, block.memory, 0, ROOM, 0, (void **)&block.words));
    stage(gpu_buffer(ROOM, SOURCE, 0), tensor, block);
    vkDestroyBuffer(gpu.device, tensor.handle, NULL);
}

static void taken_for_staging(void)
{
    struct buffer second = gpu_buffer(ROOM, ANY_USE, 0);

    stage(gpu_buffer(ROOM, ANY_USE, 0), gpu_unmapped_buffer(ROOM, ANY_USE, 0), second);
    gpu_give(second.handle);
    run_kernel();
}

static void staging_with_an_address(void)
{
    struct buffer second = gpu_buffer(ROOM, ANY_USE | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT, 0);
    VkBufferDeviceAddressInfo info = INFO(BUFFER_DEVICE_ADDRESS_INFO, .buffer = second.handle);

    gpu_require(vkGetBufferDeviceAddress(gpu.device, &info), "an address");
    stage(gpu_buffer(ROOM, ANY_USE, 0), gpu_unmapped_buffer(ROOM, ANY_USE, 0), second);
}

static void read_directly(void)
{
    gpu_give(gpu.sum.handle);
    run_kernel();
}

static void read_and_exit(void)
{
    read_directly();
    scene_pause();
    _Exit(0);
}

static void given_by_template(void)
{
    gpu_give_by_template(gpu.sum.handle);
    run_kernel();
}

static void given_by_push(void)
{
    const VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    VkDescriptorSetLayoutBinding binding = {0, type, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    VkDescriptorSetLayoutCreateInfo set_info =
        INFO(DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 1, .pBindings = &binding,
             .flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR);
    VkDescriptorSetLayout set_layout;
    VkPipelineLayoutCreateInfo layout_info =
        INFO(PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1, .pSetLayouts = &set_layout);
    VkDescriptorBufferInfo range = {gpu.sum.handle, 0, VK_WHOLE_SIZE};
    VkWriteDescriptorSet write = INFO(WRITE_DESCRIPTOR_SET, .descriptorCount = 1,
                                      .descriptorType = type, .pBufferInfo = &range);
    VkCommandBuffer commands = gpu_begin(0);
    VkPipelineLayout layout;

    MUST(vkCreateDescriptorSetLayout(gpu.device, &set_info, NULL, &set_layout));
    MUST(vkCreatePipelineLayout(gpu.device, &layout_info, NULL, &layout));
    EXTENSION(vkCmdPushDescriptorSetKHR)
    (commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &write);
    vkCmdFillBuffer(commands, gpu_buffer(ROOM, DESTINATION, 0).handle, 0, ROOM, 0);
    scene_finish(commands);
    vkDestroyPipelineLayout(gpu.device, layout, NULL);
    vkDestroyDescriptorSetLayout(gpu.device, set_layout, NULL);
}

static void given_by_address(void)
{
    struct buffer tensor = gpu_buffer(ROOM, VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT, 0);
    VkBufferDeviceAddressInfo info = INFO(BUFFER_DEVICE_ADDRESS_INFO, .buffer = tensor.handle);

    gpu_require(vkGetBufferDeviceAddress(gpu.device, &info), "an address");
    gpu_give(gpu_unmapped_buffer(ROOM, STORAGE, 0).handle);
    run_kernel();
}

static void fill_directly(struct buffer *tensor)
{
    map(tensor);
    tensor->words[0] = 41;
    vkUnmapMemory(gpu.device, tensor->memory);
}

static void filled_then_given(void)
{
    struct buffer tensor = gpu_unmapped_buffer(ROOM, ANY_USE, 0);

    fill_directly(&tensor);
    gpu_give(tensor.handle);
    run_kernel();
}

/* At each pause a window ends: the input is written, nothing is mapped, the result is read. */
static void mapped_now_and_then(void)
{
    struct buffer tensor = gpu_unmapped_buffer(ROOM, ANY_USE, 0);

    gpu_give(tensor.handle);
    fill_directly(&tensor);
    scene_pause();
    run_kernel();
    scene_pause();
    map(&tensor);
    gpu_require(tensor.words[0] == 42, "the kernel's result");
    vkUnmapMemory(gpu.device, tensor.memory);
    scene_pause();
}

const struct scene mapping_scenes[] = {
    {"plain_staging", plain_staging},
    {"staging_of_any_use", staging_of_any_use},
    {"one_staging_buffer", one_staging_buffer},
    {"staging_of_both_kinds", staging_of_both_kinds},
    {"everything_mapped", everything_mapped},
    {"mapped_beside", mapped_beside},
    {"taken_for_staging", taken_for_staging},
    {"staging_with_an_address", staging_with_an_address},
    {"read_directly", read_directly},
    {"read_and_exit", read_and_exit},
    {"given_by_template", given_by_template},
    {"given_by_push", given_by_push},
    {"given_by_address", given_by_address},
    {"filled_then_given", filled_then_given},
    {"mapped_now_and_then", mapped_now_and_then},
    {0},
};
