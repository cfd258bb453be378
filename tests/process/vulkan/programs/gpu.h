/* One Vulkan device, and short ways to use it. Any failure ends the program. */
#ifndef TESTS_VULKAN_GPU_H
#define TESTS_VULKAN_GPU_H

#include <stdbool.h>

#include <vulkan/vulkan.h>

#define MUST(call) gpu_require((call) == VK_SUCCESS, #call)
#define EXTENSION(name) ((PFN_##name)vkGetDeviceProcAddr(gpu.device, #name))
#define INFO(type, ...)                                                                            \
    {                                                                                              \
        .sType = VK_STRUCTURE_TYPE_##type, __VA_ARGS__                                             \
    }

enum {
    SOURCE = VK_BUFFER_USAGE_TRANSFER_SRC_BIT,
    DESTINATION = VK_BUFFER_USAGE_TRANSFER_DST_BIT,
    STORAGE = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT,
    AGAIN_AT_ONCE = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT
};

struct buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
    uint32_t *words;
};

extern struct gpu {
    VkInstance instance;
    VkDevice device;
    VkQueue queue;
    VkCommandPool pool;
    VkFence fence;
    VkSemaphore timeline;
    struct buffer sum; /* of every kernel */
} gpu;

extern const uint32_t count_code[];
extern const size_t count_code_size;

void gpu_require(bool holds, const char *what);
void gpu_open(void);

/* Destroys all that the calls below made, but for pools. */
void gpu_close(void);

struct buffer gpu_buffer(VkDeviceSize bytes, VkBufferUsageFlags usage, uint32_t memory_type);
struct buffer gpu_unmapped_buffer(VkDeviceSize bytes, VkBufferUsageFlags usage,
                                  uint32_t memory_type);
VkImageCreateInfo gpu_image_info(VkFormat format, VkExtent3D extent, uint32_t layers,
                                 VkImageUsageFlags usage);
VkImage gpu_image(VkImageCreateInfo info);

/* The buffer to which kernels add from now on. */
void gpu_give(VkBuffer buffer);
void gpu_give_by_template(VkBuffer buffer);

/* count.comp with these constants. `name` may be NULL. */
VkPipeline gpu_kernel(const char *name, uint32_t step, uint32_t rounds);

VkCommandPool gpu_pool(void);
VkCommandBuffer gpu_commands(VkCommandPool pool, VkCommandBufferLevel level);
VkCommandBuffer gpu_begin_again(VkCommandBuffer commands, VkCommandBufferUsageFlags flags);
VkCommandBuffer gpu_begin(VkCommandBufferUsageFlags flags);
void gpu_bind(VkCommandBuffer commands, VkPipeline kernel);
void gpu_barrier(VkCommandBuffer commands, VkPipelineStageFlags from, VkAccessFlags written,
                 VkPipelineStageFlags to, VkAccessFlags wanted);

/* The barrier that a dispatch needs before the next. */
void gpu_after_dispatch(VkCommandBuffer commands);

/* Binds, dispatches `groups` in x, and adds that barrier. */
void gpu_dispatch(VkCommandBuffer commands, VkPipeline kernel, uint32_t groups);

/* A finished buffer that holds one such dispatch. */
VkCommandBuffer gpu_one_dispatch(VkPipeline kernel, uint32_t groups,
                                 VkCommandBufferUsageFlags flags);

VkResult gpu_submit(VkCommandBuffer commands, VkFence fence);

/* Submits a finished buffer, and waits for gpu.fence. */
void gpu_run(VkCommandBuffer commands);

#endif
