/*
 * The open detached spans of a process: blocks of slots, in which a free slot has the id 0.
 *
 * The thread that made a block opens its slots, and any thread closes them. No id comes back to a
 * slot that it has left.
 */
#ifndef SHM_DETACHED_H
#define SHM_DETACHED_H

#include "shm/order.h"
#include "shm/segment.h"

struct shm_detached_slot {
    uint64_t id;
    uint64_t start_ns;
    uint64_t trailer; /* with the flags and the timer of the record that it will leave */
    uint64_t parent;
    uint32_t tid;  /* that began it */
    uint32_t path; /* inside it */
    shm_ref site;  /* or 0 */
    uint32_t reserved;
    uint64_t own[2]; /* the producer's alone */
};

_Static_assert(sizeof(struct shm_detached_slot) == SHM_CACHE_LINE, "the format is fixed");

struct shm_detached_block {
    shm_ref next;
    uint32_t count;
    uint64_t reserved[7];
    struct shm_detached_slot slots[];
};

/* Only the thread that made the block, and only for a free slot. */
static inline void shm_detached_open(struct shm_detached_slot *slot,
                                     const struct shm_detached_slot *span)
{
    /* Acquire: these stores must not be seen before another thread's closing of the slot. */
    (void)load_acquire(&slot->id);
    /* Release: a reader that sees a field reused must also see that the old id is gone. */
    store_release(&slot->start_ns, span->start_ns);
    store_release(&slot->trailer, span->trailer);
    store_release(&slot->parent, span->parent);
    store_release(&slot->tid, span->tid);
    store_release(&slot->path, span->path);
    store_release(&slot->site, 0);
    /* Release: a reader that sees the id must find its fields. */
    store_release(&slot->id, span->id);
}

/* Only the thread that has just opened it. */
static inline void shm_detached_locate(struct shm_detached_slot *slot, shm_ref site)
{
    /* Release: a reader that sees the site must find its string. */
    store_release(&slot->site, site);
}

/* Any thread. False if the slot holds the span `id` no more. */
static inline bool shm_detached_close(struct shm_detached_slot *slot, uint64_t id)
{
    /* Release: a reader that misses the span must find its record. */
    return __atomic_compare_exchange_n(&slot->id, &id, 0, false, __ATOMIC_RELEASE,
                                       __ATOMIC_RELAXED);
}

/* Any process. False if the slot is free, or its span ended meanwhile. */
static inline bool shm_detached_read(const struct shm_detached_slot *slot,
                                     struct shm_detached_slot *copy)
{
    /* Acquire: the fields must not be older than the id. */
    uint64_t id = load_acquire(&slot->id);

    if (!id)
        return false;
    *copy = (struct shm_detached_slot){.id = id};
    /* Acquire: the second id must not be older than the fields, or reuse would go unseen. */
    copy->start_ns = load_acquire(&slot->start_ns);
    copy->trailer = load_acquire(&slot->trailer);
    copy->parent = load_acquire(&slot->parent);
    copy->tid = load_acquire(&slot->tid);
    copy->path = load_acquire(&slot->path);
    copy->site = load_acquire(&slot->site);
    return load_relaxed(&slot->id) == id;
}

#endif
