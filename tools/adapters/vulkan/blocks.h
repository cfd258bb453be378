/*
 * Blocks: mapped memory in which a command buffer leaves its timestamps for the host. Their Vulkan
 * objects never change and last as long as the device, so no fence has to say when they are free.
 */
#ifndef ADAPTERS_VULKAN_BLOCKS_H
#define ADAPTERS_VULKAN_BLOCKS_H

#include <stdatomic.h>

#include "vulkan/device.h"

enum { BLOCK_SLOTS = 64, SLOT_WORDS = 3 };

/* The device writes it, `done` last. The host only clears `done`, before a submission. */
struct readings {
    uint64_t ticks[BLOCK_SLOTS][2];
    uint32_t words[BLOCK_SLOTS][SLOT_WORDS];
    _Atomic uint32_t done;
};

struct block {
    struct block *next; /* in the list of whoever has it */
    struct readings *readings;
    VkBuffer buffer;
    VkDeviceSize offset;
    VkQueryPool queries; /* none in a family without timestamps */
    uint32_t first_query;
    bool host_queries; /* as its family */
    uint32_t used_slots;
    struct block *spares;   /* those that are free */
    struct block *original; /* of a spare */
    VkCommandBuffer keeper; /* of a spare: copies the original into it */
};

/* Words of the program's that a command will read at `stage`. */
struct peek {
    VkBuffer buffer;
    VkDeviceSize offset;
    VkDeviceSize bytes;
    VkPipelineStageFlags stage;
};

/* NULL without memory. */
struct block *block_take(struct device *device, uint32_t family);

/* Frees a list of blocks. With process_lock() held. */
void blocks_return(struct device *device, uint32_t family, struct block *list);

/*
 * A buffer that may run again before the host has looked would overwrite its readings. A spare's
 * keeper, submitted right after it, keeps those of one execution. NULL without memory.
 */
struct block *block_take_spare(struct device *device, uint32_t family, struct block *original);

/* With process_lock() held. */
void block_return_spare(struct block *spare);

/* Before the block is submitted. */
void block_prepare(const struct device *device, const struct block *block);

/* Once the block is done: whether its readings have their ticks. */
bool block_fetch_ticks(const struct device *device, const struct block *block);

/* These record commands, outside any render pass. */
void block_open(const struct calls *next, VkCommandBuffer commands, const struct block *block);
void block_stamp(const struct calls *next, VkCommandBuffer commands, const struct block *block,
                 uint32_t slot, bool end, VkPipelineStageFlagBits stage);
void block_peek(const struct calls *next, VkCommandBuffer commands, const struct block *block,
                uint32_t slot, const struct peek *peek);
void block_close(const struct calls *next, VkCommandBuffer commands, struct block *block,
                 uint32_t used_slots);
void block_copy(const struct calls *next, VkCommandBuffer commands, const struct block *from,
                const struct block *to);

void blocks_destroy(struct device *device);

#endif
