/* What a command buffer will do each time it runs: its steps, with those of its secondaries. */
#ifndef ADAPTERS_VULKAN_STEPS_H
#define ADAPTERS_VULKAN_STEPS_H

#include "vulkan/blocks.h"
#include "vulkan/sides.h"

enum step_kind {
    STEP_DISPATCH,
    STEP_TRANSFER,
    STEP_DRAWING,   /* a render pass or a clear, which is only busy time */
    STEP_CONDITION, /* dispatches up to its end run only if a word of the program's says so */
    STEP_CONDITION_END,
    STEP_LABEL,
    STEP_LABEL_END,
    STEP_UNSEEN, /* work that the layer cannot count */
    STEP_SIGNAL  /* an event or query that the host can see before the buffer has ended */
};

/* An end of a copy. */
struct step_end {
    VkBuffer buffer; /* none for an image */
    enum place place;
};

struct step {
    enum step_kind kind;
    bool has_slot;
    bool peeked; /* the slot has its group counts or its condition */
    uint32_t block;
    uint32_t slot;
    union {
        struct {
            telem_kernel kernel;
            bool indirect;
            bool follows_barrier;
            bool overlapping; /* no barrier keeps it apart from the dispatch before or after */
            uint32_t groups[SLOT_WORDS];
        } dispatch;
        struct {
            enum transfer kind; /* which way a TRANSFER_COPY goes is judged when it has run */
            uint64_t bytes;
            struct step_end from, to;
        } transfer;
        bool inverted;
        char *label;
        struct {
            uint64_t object;
            uint32_t index;
        } signal;
    };
};

/* Vulkan gives a buffer to one thread while it is recorded, and keeps it still while it runs. */
struct commands {
    struct range key;
    LIST_ENTRY(commands) link;
    VkCommandBuffer handle;
    struct device *device;
    const struct calls *next;
    struct pool *pool; /* NULL if there was no memory to track the buffer */
    uint32_t family;
    bool secondary;
    bool simultaneous;
    bool in_render_pass;
    bool suspends; /* it may end within a render pass, where nothing of ours can follow */
    telem_kernel bound;
    telem_kernel last_dispatched;
    uint32_t dispatch_count;
    uint32_t last_dispatch; /* among the steps */
    bool barrier_since_dispatch;

    struct step *steps;
    uint32_t step_count, step_room;
    struct block **blocks;
    uint32_t block_count, block_room;
    struct block *owned; /* the other blocks are its secondaries' */
    struct block *open;
    uint32_t open_index, used_slots;
    VkPipelineStageFlagBits timing; /* not 0: the last slot lacks its second stamp, at this stage */

    /* Under process_lock(). */
    uint32_t executions;
    const struct queue *queue; /* of those executions; NULL if they are on several */
};

#endif
