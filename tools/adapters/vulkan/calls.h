/* The calls on a device that the layer hooks or makes, each with its KHR or EXT twin. */
#ifndef ADAPTERS_VULKAN_CALLS_H
#define ADAPTERS_VULKAN_CALLS_H

#include "vulkan/newer.h"

/* clang-format off */
#define EACH_CALL(X) \
    X(AllocateCommandBuffers) X(AllocateMemory) X(BeginCommandBuffer) X(BindBufferMemory) \
    X(BindBufferMemory2) X(BindImageMemory) X(BindImageMemory2) X(CmdBeginConditionalRenderingEXT) \
    X(CmdBeginDebugUtilsLabelEXT) X(CmdBeginRenderPass) X(CmdBeginRenderPass2) \
    X(CmdBeginRendering) X(CmdBindPipeline) X(CmdCopyBuffer) X(CmdCopyBuffer2) \
    X(CmdCopyBufferToImage) X(CmdCopyBufferToImage2) X(CmdCopyImage) X(CmdCopyImage2) \
    X(CmdCopyImageToBuffer) X(CmdCopyImageToBuffer2) X(CmdCopyQueryPoolResults) X(CmdDispatch) \
    X(CmdDispatchBase) X(CmdDispatchIndirect) X(CmdEndConditionalRenderingEXT) \
    X(CmdEndDebugUtilsLabelEXT) X(CmdEndQuery) X(CmdEndRenderPass) X(CmdEndRenderPass2) \
    X(CmdEndRendering) X(CmdExecuteCommands) X(CmdFillBuffer) X(CmdPipelineBarrier) \
    X(CmdPipelineBarrier2) X(CmdResetQueryPool) X(CmdSetEvent) X(CmdSetEvent2) X(CmdUpdateBuffer) \
    X(CmdWriteTimestamp) X(CmdWriteTimestamp2) X(CreateBuffer) X(CreateCommandPool) \
    X(CreateComputePipelines) X(CreateDescriptorUpdateTemplate) X(CreateGraphicsPipelines) \
    X(CreateImage) X(CreateQueryPool) X(CreateShaderModule) X(CreateSwapchainKHR) X(DestroyBuffer) \
    X(DestroyCommandPool) X(DestroyDescriptorUpdateTemplate) X(DestroyDevice) X(DestroyImage) \
    X(DestroyPipeline) X(DestroyQueryPool) X(DestroyShaderModule) X(DestroySwapchainKHR) \
    X(DeviceWaitIdle) X(EndCommandBuffer) X(FreeCommandBuffers) X(FreeMemory) \
    X(GetBufferDeviceAddress) X(GetBufferMemoryRequirements) X(GetBufferMemoryRequirements2) \
    X(GetDeviceBufferMemoryRequirements) \
    X(GetDeviceProcAddr) X(GetEventStatus) X(GetFenceStatus) X(GetQueryPoolResults) \
    X(GetSemaphoreCounterValue) X(GetSwapchainImagesKHR) X(MapMemory) \
    X(QueueBeginDebugUtilsLabelEXT) X(QueueEndDebugUtilsLabelEXT) X(QueueSubmit) X(QueueSubmit2) \
    X(QueueWaitIdle) X(ResetCommandBuffer) X(ResetCommandPool) X(ResetQueryPool) \
    X(SetDebugUtilsObjectNameEXT) X(UnmapMemory) X(UpdateDescriptorSetWithTemplate) \
    X(UpdateDescriptorSets) X(WaitForFences) X(WaitSemaphores) X(CmdBlitImage) X(CmdBlitImage2) \
    X(CmdResolveImage) X(CmdResolveImage2) X(CmdClearColorImage) X(CmdClearDepthStencilImage)

/* These two lists give each call's type, since the headers may not. */
#define EACH_UNSEEN_CALL(X) \
    X(CmdCopyImageToMemoryKHR, described_command) X(CmdCopyMemoryIndirectKHR, described_command) \
    X(CmdCopyMemoryKHR, described_command) X(CmdCopyMemoryToImageIndirectKHR, described_command) \
    X(CmdCopyMemoryToImageKHR, described_command) X(CmdCuLaunchKernelNVX, described_command) \
    X(CmdCudaLaunchKernelNV, described_command) X(CmdDispatchIndirect2KHR, described_command) \
    X(CmdExecuteGeneratedCommandsEXT, generated_command) \
    X(CmdExecuteGeneratedCommandsNV, generated_command)
#define EACH_NEWER_CALL(X) \
    X(CmdBindShaders, bind_shaders_call) X(CmdEndRendering2, described_command) \
    X(CopyImageToImage, host_image_copy_call) X(CopyImageToMemory, host_copy_call) \
    X(CopyMemoryToImage, host_copy_call) X(CreateShaders, create_shaders_call) \
    X(DestroyShader, destroy_shader_call) X(MapMemory2, map_call) X(UnmapMemory2, unmap_call) \
    X(CmdPushDescriptorSet, push_call) X(CmdPushDescriptorSet2, described_command) \
    X(CmdPushDescriptorSetWithTemplate, push_template_call) \
    X(CmdPushDescriptorSetWithTemplate2, described_command) EACH_UNSEEN_CALL(X)
/* clang-format on */

struct calls {
#define DECLARE_CALL(name) PFN_vk##name name;
    EACH_CALL(DECLARE_CALL)
#define DECLARE_NEWER_CALL(name, type) type *name; /* NOLINT(bugprone-macro-parentheses) */
    EACH_NEWER_CALL(DECLARE_NEWER_CALL)
};

/* Each sets the hooks of its file. */
void barriers_hook(struct calls *hooks);
void commands_hook(struct calls *hooks);
void descriptors_hook(struct calls *hooks);
void dispatches_hook(struct calls *hooks);
void memory_hook(struct calls *hooks);
void pipelines_hook(struct calls *hooks);
void queues_hook(struct calls *hooks);
void resources_hook(struct calls *hooks);
void scopes_hook(struct calls *hooks);
void transfers_hook(struct calls *hooks);
void unseen_hook(struct calls *hooks);
void waits_hook(struct calls *hooks);

#endif
