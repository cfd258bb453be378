#include "vulkan/commands.h"

#include <stdlib.h>
#include <string.h>

#include "common/adapter.h"
#include "common/process.h"
#include "vulkan/executions.h"
#include "vulkan/objects.h"

enum { FIRST_ROOM = 8 };

struct pool {
    struct range key;
    uint32_t family;
    bool takes_blocks;
    LIST_HEAD(, commands) buffers;
};

static struct range_map buffers;
/* A freed buffer's handle comes back, so any free voids every thread's `recent`. */
static _Atomic uint64_t frees;

struct commands *commands_of(VkCommandBuffer handle)
{
    static _Thread_local struct {
        VkCommandBuffer handle;
        uint64_t frees;
        struct commands *commands;
    } recent;
    static _Thread_local struct commands untracked;
    uint64_t frees_now = frees;
    struct commands *commands;

    if (recent.handle == handle && recent.frees == frees_now)
        return recent.commands;
    commands = object_find(&buffers, (uintptr_t)handle);
    if (!commands) {
        untracked.device = device_of(handle);
        untracked.next = &untracked.device->next;
        return &untracked;
    }
    recent.handle = handle;
    recent.frees = frees_now;
    recent.commands = commands;
    return commands;
}

/* An array with room for one more item, or NULL. */
static void *with_room(void *items, uint32_t count, uint32_t *room, size_t item_size)
{
    uint32_t wanted = count ? 2 * count : FIRST_ROOM;

    if (count < *room)
        return items;
    items = reallocarray(items, wanted, item_size);
    if (items)
        *room = wanted;
    return items;
}

static void note_dispatch(struct commands *commands, uint32_t index)
{
    struct step *step = &commands->steps[index];

    step->dispatch.follows_barrier |= commands->barrier_since_dispatch;
    if (commands->dispatch_count > 0 && !step->dispatch.follows_barrier) {
        step->dispatch.overlapping = true;
        commands->steps[commands->last_dispatch].dispatch.overlapping = true;
    }
    commands->barrier_since_dispatch = false;
    commands->last_dispatch = index;
    commands->last_dispatched = step->dispatch.kernel;
    commands->dispatch_count++;
}

void commands_note(struct commands *commands, struct step step)
{
    struct step *steps = commands->pool ? with_room(commands->steps, commands->step_count,
                                                    &commands->step_room, sizeof(step))
                                        : NULL;

    if (!steps) {
        adapter_count_errors("no_memory", 1);
        if (step.kind == STEP_LABEL)
            free(step.label);
        return;
    }
    commands->steps = steps;
    steps[commands->step_count++] = step;
    if (step.kind == STEP_DISPATCH)
        note_dispatch(commands, commands->step_count - 1);
}

/* Lists `borrowed`, or else a new block. NULL without memory. */
static struct block *add_block(struct commands *commands, struct block *borrowed)
{
    struct block **blocks = with_room(commands->blocks, commands->block_count,
                                      &commands->block_room, sizeof(struct block *));
    struct block *block = borrowed;

    if (!blocks)
        return NULL;
    commands->blocks = blocks;
    if (!block) {
        block = block_take(commands->device, commands->family);
        if (!block)
            return NULL;
        block->next = commands->owned;
        commands->owned = block;
    }
    blocks[commands->block_count++] = block;
    return block;
}

static void close_block(struct commands *commands)
{
    commands_end_step(commands);
    if (commands->open)
        block_close(commands->next, commands->handle, commands->open, commands->used_slots);
    commands->open = NULL;
}

static void open_block(struct commands *commands)
{
    if (!commands->pool || !commands->pool->takes_blocks)
        return;
    /* The host could not reset its queries between two runs of the buffer. */
    if (commands->device->families[commands->family].host_queries &&
        (commands->simultaneous || commands->secondary))
        return;
    commands->open = add_block(commands, NULL);
    if (!commands->open)
        return;
    commands->open_index = commands->block_count - 1;
    commands->used_slots = 0;
    block_open(commands->next, commands->handle, commands->open);
}

/* Afterwards the open block, if there is one, has a free slot. */
static void make_room_for_step(struct commands *commands)
{
    /* A call that we do not know may have ended a pass. The device would wait for its stamp. */
    commands_end_step(commands);
    if (commands->used_slots == BLOCK_SLOTS)
        close_block(commands);
    if (!commands->open)
        open_block(commands);
}

/*
 * Both stamps follow all earlier work, so that a duration holds no wait for the step before. A CPU
 * ends each dispatch and copy before its next command anyway, and takes a stamp at the top for half
 * the price.
 */
static VkPipelineStageFlagBits stamp_stage(const struct commands *commands, enum step_kind kind)
{
    return commands->device->is_cpu && kind != STEP_DRAWING ? VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT
                                                            : VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT;
}

void commands_begin_step(struct commands *commands, struct step step, const struct peek *peek)
{
    make_room_for_step(commands);
    if (commands->open) {
        commands->timing = stamp_stage(commands, step.kind);
        step.has_slot = true;
        step.peeked = peek != NULL;
        step.block = commands->open_index;
        step.slot = commands->used_slots++;
        if (peek)
            block_peek(commands->next, commands->handle, commands->open, step.slot, peek);
        block_stamp(commands->next, commands->handle, commands->open, step.slot, false,
                    commands->timing);
    }
    commands_note(commands, step);
}

void commands_end_step(struct commands *commands)
{
    if (commands->timing)
        block_stamp(commands->next, commands->handle, commands->open, commands->used_slots - 1,
                    true, commands->timing);
    commands->timing = 0;
}

void commands_suspend(struct commands *commands)
{
    close_block(commands);
    commands->suspends = true;
}

/* A secondary that may run again would overwrite its readings, so the primary copies them out. */
static bool needs_copies(const struct commands *secondary)
{
    return secondary->simultaneous && secondary->block_count > 0;
}

static void inherit_steps(struct commands *primary, const struct commands *secondary)
{
    uint32_t first_block = primary->block_count;
    bool copied = needs_copies(secondary);
    bool has_blocks = primary->pool && !(copied && secondary->suspends);

    for (uint32_t i = 0; i < secondary->block_count && has_blocks; i++) {
        struct block *block = add_block(primary, copied ? NULL : secondary->blocks[i]);

        has_blocks = block != NULL;
        if (block && copied)
            block_copy(primary->next, primary->handle, secondary->blocks[i], block);
    }
    for (uint32_t i = 0; i < secondary->step_count; i++) {
        struct step step = secondary->steps[i];

        step.has_slot &= has_blocks;
        step.block += first_block;
        if (step.kind == STEP_LABEL && step.label)
            step.label = strdup(step.label);
        commands_note(primary, step);
    }
    primary->barrier_since_dispatch |= secondary->barrier_since_dispatch;
}

static void execute_commands(VkCommandBuffer handle, uint32_t count, const VkCommandBuffer *handles)
{
    struct commands *primary = commands_of(handle);
    uint32_t passed = 0;

    for (uint32_t i = 0; i < count; i++) {
        const struct commands *secondary = commands_of(handles[i]);

        if (secondary->suspends)
            commands_suspend(primary);
        if (needs_copies(secondary) || i + 1 == count) {
            primary->next->CmdExecuteCommands(handle, i + 1 - passed, handles + passed);
            passed = i + 1;
        }
        inherit_steps(primary, secondary);
    }
}

/* The program has waited for the buffer's executions, perhaps in a way that we cannot see. */
static void clear(struct commands *commands)
{
    if (commands->step_count || commands->owned) {
        process_lock();
        executions_release(commands);
        blocks_return(commands->device, commands->family, commands->owned);
        process_unlock();
    }
    for (uint32_t i = 0; i < commands->step_count; i++)
        if (commands->steps[i].kind == STEP_LABEL)
            free(commands->steps[i].label);
    commands->step_count = 0;
    commands->block_count = 0;
    commands->dispatch_count = 0;
    commands->barrier_since_dispatch = false;
    commands->owned = NULL;
    commands->open = NULL;
    commands->suspends = false;
    commands->timing = 0;
    commands->bound = (telem_kernel){0};
    commands->last_dispatched = (telem_kernel){0};
}

static VkResult begin_buffer(VkCommandBuffer handle, const VkCommandBufferBeginInfo *info)
{
    struct commands *commands = commands_of(handle);

    clear(commands);
    commands->simultaneous = info->flags & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;
    commands->in_render_pass =
        commands->secondary && (info->flags & VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT);
    return commands->next->BeginCommandBuffer(handle, info);
}

static VkResult end_buffer(VkCommandBuffer handle)
{
    struct commands *commands = commands_of(handle);

    close_block(commands);
    return commands->next->EndCommandBuffer(handle);
}

static VkResult reset_buffer(VkCommandBuffer handle, VkCommandBufferResetFlags flags)
{
    struct commands *commands = commands_of(handle);

    clear(commands);
    return commands->next->ResetCommandBuffer(handle, flags);
}

static VkResult allocate_buffers(VkDevice handle, const VkCommandBufferAllocateInfo *info,
                                 VkCommandBuffer *handles)
{
    struct device *device = device_of(handle);
    struct pool *pool = object_find(&device->pools, (uint64_t)info->commandPool);
    VkResult result = device->next.AllocateCommandBuffers(handle, info, handles);

    if (!pool || result != VK_SUCCESS)
        return result;
    for (uint32_t i = 0; i < info->commandBufferCount; i++) {
        struct commands *commands = object_add(&buffers, (uintptr_t)handles[i], sizeof(*commands));

        if (!commands)
            continue;
        commands->handle = handles[i];
        commands->device = device;
        commands->next = &device->next;
        commands->pool = pool;
        commands->family = pool->family;
        commands->secondary = info->level == VK_COMMAND_BUFFER_LEVEL_SECONDARY;
        LIST_INSERT_HEAD(&pool->buffers, commands, link);
    }
    return result;
}

static void forget_buffer(VkCommandBuffer handle)
{
    struct commands *commands = object_take(&buffers, (uintptr_t)handle);

    if (!commands)
        return;
    frees++;
    clear(commands);
    LIST_REMOVE(commands, link);
    free(commands->steps);
    free(commands->blocks);
    free(commands);
}

static void free_buffers(VkDevice handle, VkCommandPool pool, uint32_t count,
                         const VkCommandBuffer *handles)
{
    for (uint32_t i = 0; i < count; i++)
        forget_buffer(handles[i]);
    device_of(handle)->next.FreeCommandBuffers(handle, pool, count, handles);
}

static VkResult create_pool(VkDevice handle, const VkCommandPoolCreateInfo *info,
                            const VkAllocationCallbacks *allocator, VkCommandPool *made)
{
    struct device *device = device_of(handle);
    VkResult result = device->next.CreateCommandPool(handle, info, allocator, made);
    struct pool *pool =
        result == VK_SUCCESS ? object_add(&device->pools, (uint64_t)*made, sizeof(*pool)) : NULL;

    if (pool && info->queueFamilyIndex < device->family_count) {
        pool->family = info->queueFamilyIndex;
        /* A protected buffer may write no memory that the host can read. */
        pool->takes_blocks = device->families[pool->family].copies &&
                             !(info->flags & VK_COMMAND_POOL_CREATE_PROTECTED_BIT);
    }
    return result;
}

static VkResult reset_pool(VkDevice handle, VkCommandPool reset, VkCommandPoolResetFlags flags)
{
    struct device *device = device_of(handle);
    struct pool *pool = object_find(&device->pools, (uint64_t)reset);

    for (struct commands *commands = pool ? LIST_FIRST(&pool->buffers) : NULL; commands;
         commands = LIST_NEXT(commands, link))
        clear(commands);
    return device->next.ResetCommandPool(handle, reset, flags);
}

static void forget_pool(void *object)
{
    struct pool *pool = object;

    while (pool && !LIST_EMPTY(&pool->buffers))
        forget_buffer(LIST_FIRST(&pool->buffers)->handle);
    free(pool);
}

static void destroy_pool(VkDevice handle, VkCommandPool pool,
                         const VkAllocationCallbacks *allocator)
{
    struct device *device = device_of(handle);

    forget_pool(object_take(&device->pools, (uint64_t)pool));
    device->next.DestroyCommandPool(handle, pool, allocator);
}

void commands_destroy(struct device *device)
{
    objects_destroy(&device->pools, forget_pool);
}

void commands_hook(struct calls *hooks)
{
    hooks->CreateCommandPool = create_pool;
    hooks->ResetCommandPool = reset_pool;
    hooks->DestroyCommandPool = destroy_pool;
    hooks->AllocateCommandBuffers = allocate_buffers;
    hooks->FreeCommandBuffers = free_buffers;
    hooks->BeginCommandBuffer = begin_buffer;
    hooks->EndCommandBuffer = end_buffer;
    hooks->ResetCommandBuffer = reset_buffer;
    hooks->CmdExecuteCommands = execute_commands;
}
