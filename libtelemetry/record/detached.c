/*
 * Each thread has its own slots, so beginning a span contends with nobody. Those that other threads
 * free come back on a wait-free stack, which the owner empties in one step when it runs short.
 */
#include "detached.h"

#include "space.h"

#define MOST_SLOTS 100000 /* of one thread */
#define FIRST_SLOTS 15
#define MOST_IN_BLOCK 1023

/* What the producer keeps in a slot's `own`. */
struct slot_links {
    union {
        struct cds_wfs_node returned;
        struct slot_links *next_free;
    };
    struct thread *owner;
};

static struct slot_links *links_of(struct shm_detached_slot *slot)
{
    _Static_assert(sizeof(struct slot_links) <= sizeof slot->own, "the links fit");

    return (struct slot_links *)slot->own;
}

static struct shm_detached_slot *slot_of(void *links)
{
    return (void *)((char *)links - offsetof(struct shm_detached_slot, own));
}

static void keep_free(struct thread *thread, struct slot_links *links)
{
    store_relaxed(&links->next_free, thread->detached.free);
    thread->detached.free = links;
}

/* Takes back one slot that another thread has freed, unless that thread is still linking it. */
static void take_returned(struct thread *thread)
{
    struct own_slots *slots = &thread->detached;

    if (!slots->count)
        return;
    if (!slots->next_returned)
        slots->next_returned = cds_wfs_first(__cds_wfs_pop_all(&slots->returned));
    if (!slots->next_returned)
        return;

    struct cds_wfs_node *node = slots->next_returned;
    struct cds_wfs_node *next = cds_wfs_next_nonblocking(node);

    if (next == CDS_WFS_WOULDBLOCK)
        return;
    slots->next_returned = next;
    keep_free(thread, (struct slot_links *)node);
}

/* Claimed and published under one lock, so that the list runs downwards as all lists do. */
static struct shm_detached_block *make_block(struct process *process, uint32_t count)
{
    struct shm_detached_block *block =
        space_alloc_for_path(process, sizeof *block + count * sizeof *block->slots, SHM_CACHE_LINE);

    if (!block)
        return NULL;
    block->next = process->header->detached_blocks;
    block->count = count;
    /* Release: a reader that sees the block must find its count and its link. */
    store_release(&process->header->detached_blocks, space_ref(process, block));
    return block;
}

static COLD void add_block(struct thread *thread)
{
    struct own_slots *slots = &thread->detached;
    uint32_t count = slots->count + FIRST_SLOTS;

    if (count > MOST_IN_BLOCK)
        count = MOST_IN_BLOCK;
    if (count > MOST_SLOTS - slots->count)
        count = MOST_SLOTS - slots->count;
    if (!count || thread->lacks & LACKS_SLOTS || !process_lock(thread->process))
        return;

    struct shm_detached_block *block = make_block(thread->process, count);

    process_unlock(thread->process);
    if (!block) {
        thread_lack(thread, LACKS_SLOTS);
        return;
    }
    if (!slots->count)
        __cds_wfs_init(&slots->returned);
    slots->count += count;
    while (count--) {
        links_of(&block->slots[count])->owner = thread;
        keep_free(thread, links_of(&block->slots[count]));
    }
}

struct shm_detached_slot *detached_take_slot(struct thread *thread)
{
    struct own_slots *slots = &thread->detached;

    if (!slots->free)
        take_returned(thread);
    if (!slots->free)
        add_block(thread);

    struct slot_links *links = slots->free;

    if (!links) {
        process_error(thread->process, SHM_ERROR_TOO_MANY_OPEN_SPANS);
        return NULL;
    }
    slots->free = load_relaxed(&links->next_free);
    return slot_of(links);
}

void detached_free_slot(struct thread *thread, struct shm_detached_slot *slot, uint64_t id)
{
    struct slot_links *links = links_of(slot);

    if (!shm_detached_close(slot, id))
        return;
    if (links->owner == thread) {
        keep_free(thread, links);
        return;
    }
    cds_wfs_node_init(&links->returned);
    (void)cds_wfs_push(&links->owner->detached.returned, &links->returned);
}

shm_ref detached_find(struct process *process, uint64_t id)
{
    /* Acquire: a block, and all older ones, must not be seen half made. */
    shm_ref ref = id ? load_acquire(&process->header->detached_blocks) : 0;

    while (ref) {
        const struct shm_detached_block *block = space_at(process, ref);

        for (uint32_t i = 0; i < block->count; i++) {
            if (load_relaxed(&block->slots[i].id) == id)
                return space_ref(process, &block->slots[i].id);
        }
        ref = block->next;
    }
    return 0;
}
