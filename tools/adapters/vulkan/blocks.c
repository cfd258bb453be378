#include "vulkan/blocks.h"

#include <stdlib.h>

#include "common/adapter.h"
#include "common/process.h"

enum { BLOCK_QUERIES = 2 * BLOCK_SLOTS, FIRST_SLAB_BLOCKS = 8, MAX_SLAB_BLOCKS = 256 };

/* Slabs double in size, since a device allows only so many allocations. */
struct slab {
    struct slab *older;
    VkBuffer buffer;
    VkDeviceMemory memory;
    VkQueryPool queries;
    uint32_t count;
    struct block blocks[];
};

/* Vulkan promises a type that is visible and coherent. The host reads a cached one faster. */
static uint32_t readable_type(const struct device *device, uint32_t allowed)
{
    const VkMemoryPropertyFlags needed =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    uint32_t first = UINT32_MAX;

    for (uint32_t type = 0; type < device->memory.memoryTypeCount; type++) {
        VkMemoryPropertyFlags flags = device->memory.memoryTypes[type].propertyFlags;

        if (!(allowed >> type & 1U) || (flags & needed) != needed)
            continue;
        if (flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT)
            return type;
        if (first == UINT32_MAX)
            first = type;
    }
    return first;
}

static void destroy_slab(const struct device *device, struct slab *slab)
{
    device->next.DestroyQueryPool(device->handle, slab->queries, NULL);
    device->next.DestroyBuffer(device->handle, slab->buffer, NULL);
    device->next.FreeMemory(device->handle, slab->memory, NULL);
    free(slab);
}

/* Returns the slab's mapping, or NULL. A call that fails may leave anything in its result. */
static struct readings *equip_slab(const struct device *device, struct slab *slab, bool timed)
{
    const struct calls *next = &device->next;
    const VkBufferCreateInfo buffer_info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                            .size = slab->count * sizeof(struct readings),
                                            .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                                     VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    const VkQueryPoolCreateInfo queries_info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                                .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                                .queryCount = slab->count * BLOCK_QUERIES};
    VkMemoryAllocateInfo memory_info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO};
    VkMemoryRequirements needs;
    VkQueryPool queries = VK_NULL_HANDLE;
    VkBuffer buffer;
    VkDeviceMemory memory;
    void *mapped;

    if (timed && next->CreateQueryPool(device->handle, &queries_info, NULL, &queries))
        return NULL;
    slab->queries = queries;
    if (next->CreateBuffer(device->handle, &buffer_info, NULL, &buffer))
        return NULL;
    slab->buffer = buffer;
    next->GetBufferMemoryRequirements(device->handle, buffer, &needs);
    memory_info.allocationSize = needs.size;
    memory_info.memoryTypeIndex = readable_type(device, needs.memoryTypeBits);
    if (next->AllocateMemory(device->handle, &memory_info, NULL, &memory))
        return NULL;
    slab->memory = memory;
    if (next->BindBufferMemory(device->handle, buffer, memory, 0) ||
        next->MapMemory(device->handle, memory, 0, VK_WHOLE_SIZE, 0, &mapped))
        return NULL;
    return mapped;
}

/* Returns the new slab's first block; the others are free. */
static struct block *add_slab(struct device *device, struct family *family, uint32_t count)
{
    struct slab *slab = adapter_allocate(sizeof(*slab) + count * sizeof(struct block));
    struct readings *readings;

    if (!slab)
        return NULL;
    slab->count = count;
    readings = equip_slab(device, slab, family->timestamp_bits != 0);
    if (!readings) {
        destroy_slab(device, slab);
        return NULL;
    }
    process_lock();
    for (uint32_t i = count; i-- > 0;) {
        slab->blocks[i] = (struct block){.next = family->free_blocks,
                                         .readings = &readings[i],
                                         .buffer = slab->buffer,
                                         .offset = i * sizeof(*readings),
                                         .queries = slab->queries,
                                         .first_query = i * BLOCK_QUERIES,
                                         .host_queries = family->host_queries};
        if (i > 0)
            family->free_blocks = &slab->blocks[i];
    }
    slab->older = family->slabs;
    family->slabs = slab;
    process_unlock();
    return slab->blocks;
}

/* With process_lock() held. */
static struct block *pop(struct block **list)
{
    struct block *block = *list;

    if (block)
        *list = block->next;
    return block;
}

static void push(struct block **list, struct block *block)
{
    block->next = *list;
    *list = block;
}

struct block *block_take(struct device *device, uint32_t family)
{
    struct family *from = &device->families[family];
    struct block *block;
    uint32_t count;

    process_lock();
    block = pop(&from->free_blocks);
    count = from->slabs ? 2 * from->slabs->count : FIRST_SLAB_BLOCKS;
    process_unlock();
    return block ? block
                 : add_slab(device, from, count < MAX_SLAB_BLOCKS ? count : MAX_SLAB_BLOCKS);
}

void blocks_return(struct device *device, uint32_t family, struct block *list)
{
    while (list)
        push(&device->families[family].free_blocks, pop(&list));
}

/* With keepers_lock held. The keeper is freed with its pool. */
static bool record_keeper(struct device *device, uint32_t family, struct block *spare)
{
    const struct calls *next = &device->next;
    const VkCommandPoolCreateInfo pool_info = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                               .queueFamilyIndex = family};
    const VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                            .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT};
    VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = device->families[family].keepers,
                                        .commandBufferCount = 1};

    if (!info.commandPool &&
        next->CreateCommandPool(device->handle, &pool_info, NULL, &info.commandPool))
        return false;
    device->families[family].keepers = info.commandPool;
    if (next->AllocateCommandBuffers(device->handle, &info, &spare->keeper) ||
        device->adopt(device->handle, spare->keeper) ||
        next->BeginCommandBuffer(spare->keeper, &begin))
        return false;
    block_copy(next, spare->keeper, spare->original, spare);
    return next->EndCommandBuffer(spare->keeper) == VK_SUCCESS;
}

struct block *block_take_spare(struct device *device, uint32_t family, struct block *original)
{
    struct block *spare;
    bool recorded;

    process_lock();
    spare = pop(&original->spares);
    process_unlock();
    if (spare)
        return spare;
    spare = block_take(device, family);
    if (!spare)
        return NULL;
    spare->original = original;
    pthread_mutex_lock(&device->keepers_lock);
    recorded = record_keeper(device, family, spare);
    pthread_mutex_unlock(&device->keepers_lock);
    if (recorded)
        return spare;
    process_lock();
    push(&device->families[family].free_blocks, spare);
    process_unlock();
    return NULL;
}

void block_return_spare(struct block *spare)
{
    push(&spare->original->spares, spare);
}

void block_prepare(const struct device *device, const struct block *block)
{
    /* Relaxed: the submission that follows shows the device all of the host's writes. */
    atomic_store_explicit(&block->readings->done, 0, memory_order_relaxed);
    if (block->queries && block->host_queries)
        device->next.ResetQueryPool(device->handle, block->queries, block->first_query,
                                    BLOCK_QUERIES);
}

bool block_fetch_ticks(const struct device *device, const struct block *block)
{
    if (!block->host_queries)
        return true;
    return device->next.GetQueryPoolResults(device->handle, block->queries, block->first_query,
                                            2 * block->used_slots, sizeof(block->readings->ticks),
                                            block->readings->ticks, sizeof(uint64_t),
                                            VK_QUERY_RESULT_64_BIT) == VK_SUCCESS;
}

void block_open(const struct calls *next, VkCommandBuffer commands, const struct block *block)
{
    if (block->queries && !block->host_queries)
        next->CmdResetQueryPool(commands, block->queries, block->first_query, BLOCK_QUERIES);
}

void block_stamp(const struct calls *next, VkCommandBuffer commands, const struct block *block,
                 uint32_t slot, bool end, VkPipelineStageFlagBits stage)
{
    if (block->queries)
        next->CmdWriteTimestamp(commands, stage, block->queries,
                                block->first_query + 2 * slot + end);
}

void block_peek(const struct calls *next, VkCommandBuffer commands, const struct block *block,
                uint32_t slot, const struct peek *peek)
{
    const VkMemoryBarrier readable = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                      .dstAccessMask = VK_ACCESS_TRANSFER_READ_BIT};
    const VkBufferCopy words = {peek->offset,
                                block->offset + offsetof(struct readings, words) +
                                    slot * sizeof(uint32_t[SLOT_WORDS]),
                                peek->bytes};

    /* The program's barriers guard the words at `stage`. These two extend them to our copy. */
    next->CmdPipelineBarrier(commands, peek->stage, VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 1, &readable,
                             0, NULL, 0, NULL);
    next->CmdCopyBuffer(commands, peek->buffer, block->buffer, 1, &words);
    next->CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, peek->stage, 0, 0, NULL, 0,
                             NULL, 0, NULL);
}

/* Puts the writes to the block before the host's reads, a keeper's, and the next execution. */
static void publish(const struct calls *next, VkCommandBuffer commands, const struct block *block)
{
    const VkBufferMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
                                           .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                           .dstAccessMask = VK_ACCESS_HOST_READ_BIT |
                                                            VK_ACCESS_TRANSFER_READ_BIT |
                                                            VK_ACCESS_TRANSFER_WRITE_BIT,
                                           .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                           .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                           .buffer = block->buffer,
                                           .offset = block->offset,
                                           .size = sizeof(struct readings)};

    next->CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                             VK_PIPELINE_STAGE_TRANSFER_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 0,
                             NULL, 1, &barrier, 0, NULL);
}

static void mark_done(const struct calls *next, VkCommandBuffer commands, const struct block *block)
{
    const uint32_t done = 1;

    /* A host that sees `done` must find the readings. */
    publish(next, commands, block);
    next->CmdUpdateBuffer(commands, block->buffer, block->offset + offsetof(struct readings, done),
                          sizeof(done), &done);
    /* A host whose wait has returned must see `done`. */
    publish(next, commands, block);
}

void block_close(const struct calls *next, VkCommandBuffer commands, struct block *block,
                 uint32_t used_slots)
{
    block->used_slots = used_slots;
    if (block->queries && !block->host_queries)
        next->CmdCopyQueryPoolResults(commands, block->queries, block->first_query, 2 * used_slots,
                                      block->buffer, block->offset, sizeof(uint64_t),
                                      VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
    mark_done(next, commands, block);
}

void block_copy(const struct calls *next, VkCommandBuffer commands, const struct block *from,
                const struct block *to)
{
    const VkBufferCopy readings = {from->offset, to->offset, offsetof(struct readings, done)};

    next->CmdCopyBuffer(commands, from->buffer, to->buffer, 1, &readings);
    mark_done(next, commands, to);
}

void blocks_destroy(struct device *device)
{
    for (uint32_t i = 0; i < device->family_count; i++) {
        struct family *family = &device->families[i];

        if (family->keepers)
            device->next.DestroyCommandPool(device->handle, family->keepers, NULL);
        while (family->slabs) {
            struct slab *slab = family->slabs;

            family->slabs = slab->older;
            destroy_slab(device, slab);
        }
    }
}
