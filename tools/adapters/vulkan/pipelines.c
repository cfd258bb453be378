/* Names kernels, and times the making of pipelines and shader objects. */
#include "vulkan/pipelines.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/adapter.h"
#include "common/names.h"
#include "common/process.h"
#include "libtelemetry/plumbing/hash.h"
#include "vulkan/objects.h"

struct module {
    struct range key;
    uint64_t hash;
};

struct pipeline {
    struct range key;
    telem_kernel kernel; /* registered at the first bind: a debug name comes after the pipeline */
    char name[];
};

static VkResult create_module(VkDevice handle, const VkShaderModuleCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkShaderModule *made)
{
    struct device *device = device_of(handle);
    VkResult result = device->next.CreateShaderModule(handle, info, allocator, made);
    struct module *module = result == VK_SUCCESS
                                ? object_add(&device->modules, (uint64_t)*made, sizeof(*module))
                                : NULL;

    if (module)
        module->hash = hash_bytes(HASH_START, info->pCode, info->codeSize);
    return result;
}

static void destroy_module(VkDevice handle, VkShaderModule module,
                           const VkAllocationCallbacks *allocator)
{
    struct device *device = device_of(handle);

    free(object_take(&device->modules, (uint64_t)module));
    device->next.DestroyShaderModule(handle, module, allocator);
}

static uint64_t code_hash(struct device *device, const VkPipelineShaderStageCreateInfo *stage)
{
    const struct module *module = object_find(&device->modules, (uint64_t)stage->module);
    const VkShaderModuleCreateInfo *code =
        chain_find(stage->pNext, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
    const VkPipelineShaderStageModuleIdentifierCreateInfoEXT *cached = chain_find(
        stage->pNext, VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_MODULE_IDENTIFIER_CREATE_INFO_EXT);

    if (module)
        return module->hash;
    if (code)
        return hash_bytes(HASH_START, code->pCode, code->codeSize);
    return cached ? hash_bytes(HASH_START, cached->pIdentifier, cached->identifierSize)
                  : HASH_START;
}

/* Constants go in by id and value: their order and the padding between them mean nothing. */
static uint64_t stage_hash(uint64_t code, const VkSpecializationInfo *constants, const void *chain)
{
    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo *subgroup = chain_find(
        chain, VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO);
    uint64_t sum = subgroup ? subgroup->requiredSubgroupSize : 0;

    for (uint32_t i = 0; constants && i < constants->mapEntryCount; i++) {
        const VkSpecializationMapEntry *entry = &constants->pMapEntries[i];
        uint64_t value =
            hash_bytes(code, (const char *)constants->pData + entry->offset, entry->size);

        /* Twice, or two constants that swap small values could leave the sum as it is. */
        value = hash_bytes(value, &entry->constantID, sizeof(entry->constantID));
        sum += hash_bytes(HASH_START, &value, sizeof(value));
    }
    return hash_bytes(code, &sum, sizeof(sum));
}

static void name_kernel(struct range_map *map, uint64_t handle, const char *name)
{
    char shortened[NAME_SIZE];
    const char *fitted = name_fit(name, shortened);
    size_t size = strlen(fitted) + 1;
    struct pipeline *pipeline = adapter_allocate(sizeof(*pipeline) + size);

    if (!pipeline)
        return;
    pipeline->key = (struct range){handle, handle};
    memcpy(pipeline->name, fitted, size);
    process_lock();
    range_map_put(map, &pipeline->key);
    process_unlock();
}

static void name_by_hash(struct range_map *map, uint64_t handle, const char *entry_point,
                         uint64_t hash)
{
    char *name;

    if (asprintf(&name, "%s#%016" PRIx64, entry_point ? entry_point : "", hash) < 0)
        return;
    name_kernel(map, handle, name);
    free(name);
}

static VkResult create_compute(VkDevice handle, VkPipelineCache cache, uint32_t count,
                               const VkComputePipelineCreateInfo *infos,
                               const VkAllocationCallbacks *allocator, VkPipeline *made)
{
    struct device *device = device_of(handle);
    telem_span span = telem_span_begin(adapter_metrics.compile);
    VkResult result =
        device->next.CreateComputePipelines(handle, cache, count, infos, allocator, made);

    adapter_end_call(&span, result == VK_SUCCESS);
    /* A call that fails may still make some of its pipelines. */
    for (uint32_t i = 0; i < count; i++) {
        const VkPipelineShaderStageCreateInfo *stage = &infos[i].stage;

        if (made[i])
            name_by_hash(
                &device->pipelines, (uint64_t)made[i], stage->pName,
                stage_hash(code_hash(device, stage), stage->pSpecializationInfo, stage->pNext));
    }
    return result;
}

static VkResult create_shaders(VkDevice handle, uint32_t count, const struct shader_info *infos,
                               const VkAllocationCallbacks *allocator, uint64_t *made)
{
    struct device *device = device_of(handle);
    telem_span span = telem_span_begin(adapter_metrics.compile);
    VkResult result = device->next.CreateShaders(handle, count, infos, allocator, made);

    adapter_end_call(&span, result == VK_SUCCESS);
    for (uint32_t i = 0; i < count; i++) {
        const struct shader_info *info = &infos[i];

        if (made[i] && info->stage == VK_SHADER_STAGE_COMPUTE_BIT)
            name_by_hash(&device->shaders, made[i], info->entry_point,
                         stage_hash(hash_bytes(HASH_START, info->code, info->code_size),
                                    info->constants, info->base.pNext));
    }
    return result;
}

static void destroy_shader(VkDevice handle, uint64_t shader, const VkAllocationCallbacks *allocator)
{
    struct device *device = device_of(handle);

    free(object_take(&device->shaders, shader));
    device->next.DestroyShader(handle, shader, allocator);
}

static VkResult create_graphics(VkDevice handle, VkPipelineCache cache, uint32_t count,
                                const VkGraphicsPipelineCreateInfo *infos,
                                const VkAllocationCallbacks *allocator, VkPipeline *made)
{
    telem_span span = telem_span_begin(adapter_metrics.compile);
    VkResult result = device_of(handle)->next.CreateGraphicsPipelines(handle, cache, count, infos,
                                                                      allocator, made);

    adapter_end_call(&span, result == VK_SUCCESS);
    return result;
}

static void destroy_pipeline(VkDevice handle, VkPipeline pipeline,
                             const VkAllocationCallbacks *allocator)
{
    struct device *device = device_of(handle);

    free(object_take(&device->pipelines, (uint64_t)pipeline));
    device->next.DestroyPipeline(handle, pipeline, allocator);
}

static VkResult set_name(VkDevice handle, const VkDebugUtilsObjectNameInfoEXT *info)
{
    struct device *device = device_of(handle);
    bool is_shader = info->objectType == OBJECT_TYPE_SHADER;

    if ((is_shader || info->objectType == VK_OBJECT_TYPE_PIPELINE) && info->pObjectName &&
        *info->pObjectName)
        name_kernel(is_shader ? &device->shaders : &device->pipelines, info->objectHandle,
                    info->pObjectName);
    return device->next.SetDebugUtilsObjectNameEXT(handle, info);
}

telem_kernel kernel_of(const struct device *device, struct range_map *map, uint64_t handle)
{
    static const char *const shape_keys[] = {"groups_x", "groups_y", "groups_z", NULL};
    static const char *const overlap_keys[] = {"overlapping", NULL};
    const char *const *tuning_keys = kernels_can_overlap(device) ? overlap_keys : NULL;
    struct pipeline *pipeline;
    telem_kernel kernel;

    process_lock();
    pipeline = range_map_find(map, handle);
    if (pipeline && !pipeline->kernel.id)
        pipeline->kernel = telem_kernel_register(pipeline->name, NULL, shape_keys, tuning_keys);
    kernel = pipeline ? pipeline->kernel
                      : telem_kernel_register("(unknown kernel)", NULL, shape_keys, tuning_keys);
    process_unlock();
    return kernel;
}

void pipelines_hook(struct calls *hooks)
{
    hooks->CreateShaderModule = create_module;
    hooks->DestroyShaderModule = destroy_module;
    hooks->CreateComputePipelines = create_compute;
    hooks->CreateGraphicsPipelines = create_graphics;
    hooks->DestroyPipeline = destroy_pipeline;
    hooks->CreateShaders = create_shaders;
    hooks->DestroyShader = destroy_shader;
    hooks->SetDebugUtilsObjectNameEXT = set_name;
}
