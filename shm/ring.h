/*
 * A ring of records: one writer, which overwrites the oldest, and any number of readers.
 *
 * A record is a body of whole words and then a trailer, whose low 16 bits are the record's length.
 * Positions count the words ever written. The trailer lies at its position modulo the capacity; the
 * body starts at its own and runs straight on, into `longest` spare words past the capacity.
 */
#ifndef SHM_RING_H
#define SHM_RING_H

#include "shm/pair.h"
#include "shm/segment.h"

#define SHM_RING_LENGTH_MASK 0xffffu

struct shm_ring {
    struct shm_pair head; /* records written, words written */
    shm_ref words;        /* published last; 0 while the lane has no such ring */
    uint32_t capacity;    /* in words: a power of two, at least twice `longest` */
    uint32_t longest;     /* record, in words */
    uint32_t extras;      /* see shm_ring_add_extras() */
    uint32_t reserved[2];
};

_Static_assert(sizeof(struct shm_ring) == SHM_CACHE_LINE, "the format is fixed");

/* A record being written. One that is never committed does no harm. */
struct shm_draft {
    uint64_t *body;
    struct shm_pair_value head;
};

/* Owner thread only. */
static inline struct shm_draft shm_ring_draft(const struct shm_ring *ring, uint64_t *words)
{
    struct shm_pair_value head = shm_pair_own(&ring->head);

    return (struct shm_draft){words + (head.total & (ring->capacity - 1)), head};
}

static inline void shm_ring_put(uint64_t *word, uint64_t value) /* NOLINT(*-non-const-*) */
{
    /* Release: a reader that sees this word reused must also see the head that retired it. */
    store_release(word, value);
}

static inline void shm_ring_put_all(uint64_t *words, const uint64_t *values, size_t count)
{
    size_t i = count % 2;

    if (i)
        shm_ring_put(&words[0], values[0]);
    for (; i < count; i += 2) {
        shm_ring_put(&words[i], values[i]);
        shm_ring_put(&words[i + 1], values[i + 1]);
    }
}

/* `length` counts the trailer, and stands in its low bits. */
static inline void shm_ring_commit(struct shm_ring *ring, uint64_t *words, struct shm_draft draft,
                                   uint64_t length, uint64_t trailer)
{
    shm_ring_put(&words[(draft.head.total + length - 1) & (ring->capacity - 1)], trailer);
    shm_pair_advance(&ring->head, draft.head, length);
}

/*
 * Owner thread only, after their commit. Counts entries that are no record of the program's: a
 * thread's name, and a submission's pieces after the first. Readers leave them out of a loss.
 */
static inline void shm_ring_add_extras(struct shm_ring *ring, uint32_t count)
{
    /* Release: a reader that counts an extra must find the head past it. */
    store_release(&ring->extras, load_relaxed(&ring->extras) + count);
}

/* A reader's view, with sizes that it has checked: `words` has `capacity` + `longest` of them. */
struct shm_ring_view {
    const struct shm_pair *head;
    const uint64_t *words;
    uint32_t capacity;
    uint32_t longest;
};

/* Whole records, oldest first, each a body and its trailer: walk them backwards by their lengths.
 */
struct shm_ring_copy {
    const uint64_t *words;
    size_t word_count;
    uint64_t first; /* the oldest one's number in the ring, from 0 */
    uint64_t end;   /* the number of records ever written; `first` if none was copied */
};

/*
 * Copies into `buffer`, of `capacity` words, the records from number `from` on that the ring still
 * holds. If the writer laps the reader it tries again a few times. False if the ring is damaged.
 */
bool shm_ring_read(const struct shm_ring_view *ring, uint64_t from, uint64_t *buffer,
                   struct shm_ring_copy *copy);

#endif
