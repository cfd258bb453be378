#include "gpu.h"

#include <stdio.h>
#include <stdlib.h>

#include "count.spv.h"

const size_t count_code_size = sizeof(count_code);

enum { MAX_OBJECTS = 64 };

struct gpu gpu;

static VkDescriptorSetLayout set_layout;
static VkDescriptorPool descriptors;
static VkDescriptorSet set;
static VkPipelineLayout layout;

static struct {
    VkBuffer buffer;
    VkImage image;
    VkDeviceMemory memory;
    VkPipeline pipeline;
} made[MAX_OBJECTS];
static size_t made_count;

void gpu_require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

static void open_device(void)
{
    const char *const instance_extensions[] = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME};
    const char *const extensions[] = {VK_EXT_CONDITIONAL_RENDERING_EXTENSION_NAME,
                                      VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME,
                                      VK_KHR_TIMELINE_SEMAPHORE_EXTENSION_NAME};
    const float priority = 1;
    VkApplicationInfo application = INFO(APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3);
    VkInstanceCreateInfo instance =
        INFO(INSTANCE_CREATE_INFO, .pApplicationInfo = &application, .enabledExtensionCount = 1,
             .ppEnabledExtensionNames = instance_extensions);
    VkPhysicalDeviceConditionalRenderingFeaturesEXT conditions =
        INFO(PHYSICAL_DEVICE_CONDITIONAL_RENDERING_FEATURES_EXT, .conditionalRendering = true);
    VkPhysicalDeviceVulkan13Features features_13 =
        INFO(PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, .pNext = &conditions, .synchronization2 = true,
             .dynamicRendering = true);
    VkPhysicalDeviceVulkan12Features features_12 =
        INFO(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .pNext = &features_13, .timelineSemaphore = true,
             .bufferDeviceAddress = true, .hostQueryReset = getenv("HOST_QUERY_RESET") != NULL);
    VkPhysicalDeviceFeatures features = {.pipelineStatisticsQuery = true,
                                         .textureCompressionBC = true};
    VkDeviceQueueCreateInfo queue =
        INFO(DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority);
    VkDeviceCreateInfo device =
        INFO(DEVICE_CREATE_INFO, .pNext = &features_12, .queueCreateInfoCount = 1,
             .pQueueCreateInfos = &queue, .enabledExtensionCount = 3,
             .ppEnabledExtensionNames = extensions, .pEnabledFeatures = &features);
    VkPhysicalDevice physical;
    uint32_t count = 1;

    MUST(vkCreateInstance(&instance, NULL, &gpu.instance));
    gpu_require(vkEnumeratePhysicalDevices(gpu.instance, &count, &physical) >= 0, "a device");
    MUST(vkCreateDevice(physical, &device, NULL, &gpu.device));
    vkGetDeviceQueue(gpu.device, 0, 0, &gpu.queue);
}

void gpu_give(VkBuffer buffer)
{
    VkDescriptorBufferInfo range = {buffer, 0, VK_WHOLE_SIZE};
    VkWriteDescriptorSet write =
        INFO(WRITE_DESCRIPTOR_SET, .dstSet = set, .descriptorCount = 1,
             .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, .pBufferInfo = &range);

    vkUpdateDescriptorSets(gpu.device, 1, &write, 0, NULL);
}

void gpu_give_by_template(VkBuffer buffer)
{
    const VkDescriptorBufferInfo ranges[] = {{0}, {buffer, 0, VK_WHOLE_SIZE}};
    VkDescriptorUpdateTemplateEntry entry = {.descriptorCount = 1,
                                             .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                             .offset = sizeof(*ranges)};
    VkDescriptorUpdateTemplateCreateInfo info =
        INFO(DESCRIPTOR_UPDATE_TEMPLATE_CREATE_INFO, .descriptorUpdateEntryCount = 1,
             .pDescriptorUpdateEntries = &entry, .descriptorSetLayout = set_layout);
    VkDescriptorUpdateTemplate pattern;

    MUST(vkCreateDescriptorUpdateTemplate(gpu.device, &info, NULL, &pattern));
    vkUpdateDescriptorSetWithTemplate(gpu.device, set, pattern, ranges);
    vkDestroyDescriptorUpdateTemplate(gpu.device, pattern, NULL);
}

static void describe_sum(void)
{
    const VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    VkDescriptorSetLayoutBinding binding = {0, type, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    VkDescriptorSetLayoutCreateInfo set_info =
        INFO(DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 1, .pBindings = &binding);
    VkPipelineLayoutCreateInfo layout_info =
        INFO(PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1, .pSetLayouts = &set_layout);
    VkDescriptorPoolSize size = {type, 1};
    VkDescriptorPoolCreateInfo pool_info =
        INFO(DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1, .poolSizeCount = 1, .pPoolSizes = &size);
    VkDescriptorSetAllocateInfo allocation =
        INFO(DESCRIPTOR_SET_ALLOCATE_INFO, .descriptorSetCount = 1, .pSetLayouts = &set_layout);

    MUST(vkCreateDescriptorSetLayout(gpu.device, &set_info, NULL, &set_layout));
    MUST(vkCreatePipelineLayout(gpu.device, &layout_info, NULL, &layout));
    MUST(vkCreateDescriptorPool(gpu.device, &pool_info, NULL, &descriptors));
    allocation.descriptorPool = descriptors;
    MUST(vkAllocateDescriptorSets(gpu.device, &allocation, &set));
}

void gpu_open(void)
{
    VkFenceCreateInfo fence = INFO(FENCE_CREATE_INFO, .flags = 0);
    VkSemaphoreTypeCreateInfo timeline =
        INFO(SEMAPHORE_TYPE_CREATE_INFO, .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE);
    VkSemaphoreCreateInfo semaphore = INFO(SEMAPHORE_CREATE_INFO, .pNext = &timeline);

    open_device();
    gpu.pool = gpu_pool();
    MUST(vkCreateFence(gpu.device, &fence, NULL, &gpu.fence));
    MUST(vkCreateSemaphore(gpu.device, &semaphore, NULL, &gpu.timeline));
    gpu.sum = gpu_buffer(256, STORAGE | SOURCE, 0);
    gpu.sum.words[0] = gpu.sum.words[1] = 0;
    describe_sum();
}

void gpu_close(void)
{
    vkDestroyCommandPool(gpu.device, gpu.pool, NULL);
    for (; made_count > 0; made_count--) {
        vkDestroyPipeline(gpu.device, made[made_count - 1].pipeline, NULL);
        vkDestroyBuffer(gpu.device, made[made_count - 1].buffer, NULL);
        vkDestroyImage(gpu.device, made[made_count - 1].image, NULL);
        vkFreeMemory(gpu.device, made[made_count - 1].memory, NULL);
    }
    vkDestroyDescriptorPool(gpu.device, descriptors, NULL);
    vkDestroyPipelineLayout(gpu.device, layout, NULL);
    vkDestroyDescriptorSetLayout(gpu.device, set_layout, NULL);
    vkDestroySemaphore(gpu.device, gpu.timeline, NULL);
    vkDestroyFence(gpu.device, gpu.fence, NULL);
    vkDestroyDevice(gpu.device, NULL);
    vkDestroyInstance(gpu.instance, NULL);
}

static void keep(VkBuffer buffer, VkImage image, VkDeviceMemory memory, VkPipeline pipeline)
{
    gpu_require(made_count < MAX_OBJECTS, "room for an object");
    made[made_count].buffer = buffer;
    made[made_count].image = image;
    made[made_count].memory = memory;
    made[made_count++].pipeline = pipeline;
}

static VkDeviceMemory allocate(VkDeviceSize bytes, uint32_t type)
{
    VkMemoryAllocateFlagsInfo flags =
        INFO(MEMORY_ALLOCATE_FLAGS_INFO, .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT);
    VkMemoryAllocateInfo info = INFO(MEMORY_ALLOCATE_INFO, .pNext = &flags, .allocationSize = bytes,
                                     .memoryTypeIndex = type);
    VkDeviceMemory memory;

    MUST(vkAllocateMemory(gpu.device, &info, NULL, &memory));
    return memory;
}

struct buffer gpu_unmapped_buffer(VkDeviceSize bytes, VkBufferUsageFlags usage,
                                  uint32_t memory_type)
{
    VkBufferCreateInfo info = INFO(BUFFER_CREATE_INFO, .size = bytes, .usage = usage);
    VkMemoryRequirements needs;
    struct buffer buffer = {0};

    MUST(vkCreateBuffer(gpu.device, &info, NULL, &buffer.handle));
    vkGetBufferMemoryRequirements(gpu.device, buffer.handle, &needs);
    buffer.memory = allocate(needs.size, memory_type);
    MUST(vkBindBufferMemory(gpu.device, buffer.handle, buffer.memory, 0));
    keep(buffer.handle, VK_NULL_HANDLE, buffer.memory, VK_NULL_HANDLE);
    return buffer;
}

struct buffer gpu_buffer(VkDeviceSize bytes, VkBufferUsageFlags usage, uint32_t memory_type)
{
    struct buffer buffer = gpu_unmapped_buffer(bytes, usage, memory_type);

    MUST(vkMapMemory(gpu.device, buffer.memory, 0, bytes, 0, (void **)&buffer.words));
    return buffer;
}

VkImageCreateInfo gpu_image_info(VkFormat format, VkExtent3D extent, uint32_t layers,
                                 VkImageUsageFlags usage)
{
    return (VkImageCreateInfo)INFO(
        IMAGE_CREATE_INFO, .imageType = extent.depth > 1 ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D,
        .format = format, .extent = extent, .mipLevels = 1, .arrayLayers = layers,
        .samples = VK_SAMPLE_COUNT_1_BIT, .usage = usage);
}

VkImage gpu_image(VkImageCreateInfo info)
{
    VkMemoryRequirements needs;
    VkDeviceMemory memory;
    VkImage image;

    MUST(vkCreateImage(gpu.device, &info, NULL, &image));
    vkGetImageMemoryRequirements(gpu.device, image, &needs);
    memory = allocate(needs.size, 0);
    MUST(vkBindImageMemory(gpu.device, image, memory, 0));
    keep(VK_NULL_HANDLE, image, memory, VK_NULL_HANDLE);
    return image;
}

VkPipeline gpu_kernel(const char *name, uint32_t step, uint32_t rounds)
{
    const uint32_t values[] = {step, rounds};
    const VkSpecializationMapEntry entries[] = {{0, 0, 4}, {1, 4, 4}};
    const VkSpecializationInfo constants = {2, entries, sizeof(values), values};
    VkShaderModuleCreateInfo code =
        INFO(SHADER_MODULE_CREATE_INFO, .codeSize = sizeof(count_code), .pCode = count_code);
    VkComputePipelineCreateInfo info =
        INFO(COMPUTE_PIPELINE_CREATE_INFO, .layout = layout,
             .stage = INFO(PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                           .pName = "main", .pSpecializationInfo = &constants));
    VkDebugUtilsObjectNameInfoEXT naming =
        INFO(DEBUG_UTILS_OBJECT_NAME_INFO_EXT, .objectType = VK_OBJECT_TYPE_PIPELINE,
             .pObjectName = name);
    VkPipeline pipeline;

    MUST(vkCreateShaderModule(gpu.device, &code, NULL, &info.stage.module));
    MUST(vkCreateComputePipelines(gpu.device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    vkDestroyShaderModule(gpu.device, info.stage.module, NULL);
    naming.objectHandle = (uint64_t)pipeline;
    if (name)
        MUST(EXTENSION(vkSetDebugUtilsObjectNameEXT)(gpu.device, &naming));
    keep(VK_NULL_HANDLE, VK_NULL_HANDLE, VK_NULL_HANDLE, pipeline);
    return pipeline;
}

VkCommandPool gpu_pool(void)
{
    VkCommandPoolCreateInfo info =
        INFO(COMMAND_POOL_CREATE_INFO, .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT);
    VkCommandPool pool;

    MUST(vkCreateCommandPool(gpu.device, &info, NULL, &pool));
    return pool;
}

VkCommandBuffer gpu_commands(VkCommandPool pool, VkCommandBufferLevel level)
{
    VkCommandBufferAllocateInfo info = INFO(COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool,
                                            .level = level, .commandBufferCount = 1);
    VkCommandBuffer commands;

    MUST(vkAllocateCommandBuffers(gpu.device, &info, &commands));
    return commands;
}

VkCommandBuffer gpu_begin_again(VkCommandBuffer commands, VkCommandBufferUsageFlags flags)
{
    VkCommandBufferInheritanceInfo inherited = INFO(COMMAND_BUFFER_INHERITANCE_INFO, .subpass = 0);
    VkCommandBufferBeginInfo info =
        INFO(COMMAND_BUFFER_BEGIN_INFO, .flags = flags, .pInheritanceInfo = &inherited);

    MUST(vkBeginCommandBuffer(commands, &info));
    return commands;
}

VkCommandBuffer gpu_begin(VkCommandBufferUsageFlags flags)
{
    return gpu_begin_again(gpu_commands(gpu.pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY), flags);
}

void gpu_bind(VkCommandBuffer commands, VkPipeline kernel)
{
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, NULL);
}

void gpu_barrier(VkCommandBuffer commands, VkPipelineStageFlags from, VkAccessFlags written,
                 VkPipelineStageFlags to, VkAccessFlags wanted)
{
    VkMemoryBarrier barrier =
        INFO(MEMORY_BARRIER, .srcAccessMask = written, .dstAccessMask = wanted);

    vkCmdPipelineBarrier(commands, from, to, 0, 1, &barrier, 0, NULL, 0, NULL);
}

void gpu_after_dispatch(VkCommandBuffer commands)
{
    gpu_barrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_WRITE_BIT,
                VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_HOST_BIT,
                VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_HOST_READ_BIT);
}

void gpu_dispatch(VkCommandBuffer commands, VkPipeline kernel, uint32_t groups)
{
    gpu_bind(commands, kernel);
    vkCmdDispatch(commands, groups, 1, 1);
    gpu_after_dispatch(commands);
}

VkCommandBuffer gpu_one_dispatch(VkPipeline kernel, uint32_t groups,
                                 VkCommandBufferUsageFlags flags)
{
    VkCommandBuffer commands = gpu_begin(flags);

    gpu_dispatch(commands, kernel, groups);
    MUST(vkEndCommandBuffer(commands));
    return commands;
}

VkResult gpu_submit(VkCommandBuffer commands, VkFence fence)
{
    VkSubmitInfo batch = INFO(SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands);

    return vkQueueSubmit(gpu.queue, 1, &batch, fence);
}

void gpu_run(VkCommandBuffer commands)
{
    MUST(gpu_submit(commands, gpu.fence));
    MUST(vkWaitForFences(gpu.device, 1, &gpu.fence, true, UINT64_MAX));
    MUST(vkResetFences(gpu.device, 1, &gpu.fence));
}
