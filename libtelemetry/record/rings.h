/*
 * The owner's side of a lane's two rings. Each starts small, and grows before it first wraps.
 *
 * Any record can be written as a draft. Spans and launches have a quicker way, the ring's run: a
 * stretch of words that neither wraps nor makes the ring grow. The head is settled where a run
 * begins, so its recent total says where in the run the next record goes.
 */
#ifndef RECORD_RINGS_H
#define RECORD_RINGS_H

#include "thread.h"

#define SPAN_LENGTH (SHM_HEAD_WORDS + 1)

/* Where the next span or launch goes, or NULL at the run's end. Commit it by adding to the head. */
static ALWAYS_INLINE uint64_t *rings_run_next(const struct own_ring *ring)
{
    uint64_t offset = (uint32_t)ring->shared->head.recent;

    if (unlikely(offset >= ring->run_words))
        return NULL;

    uint64_t *body = ring->run + offset;

    if (!body)
        __builtin_unreachable(); /* which spares callers a second test */
    return body;
}

static inline struct shm_draft rings_draft(const struct own_ring *ring)
{
    return shm_ring_draft(ring->shared, ring->words);
}

void rings_begin_run(struct own_ring *ring);

static inline void rings_commit(struct own_ring *ring, struct shm_draft draft, uint64_t trailer)
{
    shm_ring_commit(draft, shm_trailer_length(trailer), trailer);
    if (unlikely(!rings_run_next(ring)))
        rings_begin_run(ring);
}

/* The most words that the next record may have, as the ring is now. */
static inline size_t rings_room(const struct own_ring *ring)
{
    uint64_t longest = shm_ring_longest(ring->shared->longest, ring->shared->capacity);
    uint64_t left = ring->room_end - shm_pair_own(&ring->shared->head).total;

    return left < longest ? left : longest;
}

/*
 * Makes or grows the ring until a record of `length` words fits, and moves a draft along. False if
 * it got no room for that. A ring that was refused once stays as it is.
 */
bool rings_make_room(struct thread *thread, struct own_ring *ring, size_t length);

#endif
