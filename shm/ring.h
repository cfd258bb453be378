/*
 * A ring of records: one writer, which overwrites the oldest, and any number of readers.
 *
 * A record is a body of whole words and then a trailer, whose low 16 bits are the record's length.
 * Positions count the words ever written. The trailer lies at its position modulo the capacity; the
 * body starts at its own and runs straight on, into `longest` spare words past the capacity.
 *
 * A ring starts small. Until it first wraps, its writer may copy it to a larger place. The old
 * place is never written again.
 */
#ifndef SHM_RING_H
#define SHM_RING_H

#include "shm/pair.h"
#include "shm/segment.h"

#define SHM_RING_LENGTH_MASK 0xffffu

struct shm_ring {
    struct shm_pair head; /* records written, words written */
    union {
        uint64_t place; /* both at once */
        struct {
            shm_ref words;     /* 0 while the lane has no such ring */
            uint32_t capacity; /* in words: a power of two */
        };
    };
    uint32_t longest; /* record, in words; but none is longer than half the capacity */
    uint32_t extras;  /* see shm_ring_add_extras() */
    uint32_t reserved[2];
};

_Static_assert(sizeof(struct shm_ring) == SHM_CACHE_LINE, "the format is fixed");

struct shm_ring_place {
    shm_ref words;
    uint32_t capacity;
    uint32_t longest;
};

static inline uint32_t shm_ring_longest(uint32_t longest, uint32_t capacity)
{
    return longest < capacity / 2 ? longest : capacity / 2;
}

/* Any process. Where the ring is now. */
static inline struct shm_ring_place shm_ring_locate(const struct shm_ring *ring)
{
    /* Acquire: the records that were copied there must not be older than the place. */
    struct shm_ring seen = {.place = load_acquire(&ring->place)};

    return (struct shm_ring_place){seen.words, seen.capacity,
                                   shm_ring_longest(load_relaxed(&ring->longest), seen.capacity)};
}

/*
 * Any process, after shm_ring_read(). If the ring has left `place`, the head may have been ahead of
 * what is there: forget the result, be it damage, and read again.
 */
static inline bool shm_ring_has_moved(const struct shm_ring *ring, struct shm_ring_place place)
{
    return shm_ring_locate(ring).words != place.words;
}

/* Owner thread only, with `longest` set and the records copied. */
static inline void shm_ring_move(struct shm_ring *ring, shm_ref words, uint32_t capacity)
{
    struct shm_ring moved = {.words = words, .capacity = capacity};

    /* Release: a reader that sees the place must find the records there. */
    store_release(&ring->place, moved.place);
}

/* A record being written. One that is never committed does no harm. */
struct shm_draft {
    uint64_t *body;
    uint64_t position;
    struct shm_ring *ring;
    uint64_t *words;
    uint64_t mask;
};

/* Owner thread only. */
static inline struct shm_draft shm_ring_draft(struct shm_ring *ring, uint64_t *words)
{
    uint64_t position = shm_pair_own(&ring->head).total;
    uint64_t mask = ring->capacity - 1;

    return (struct shm_draft){words + (position & mask), position, ring, words, mask};
}

static inline void shm_ring_put(uint64_t *word, uint64_t value) /* NOLINT(*-non-const-*) */
{
    /* Release: a reader that sees this word reused must also see the head that retired it. */
    store_release(word, value);
}

static inline void shm_ring_put_all(uint64_t *words, const uint64_t *values, size_t count)
{
    for (; unlikely(count > 8); count--)
        shm_ring_put(&words[count - 1], values[count - 1]);
    /* For a launch's few values, a loop would take twice the instructions. */
    /* clang-format off */
    switch (count) {
    case 8: shm_ring_put(&words[7], values[7]); __attribute__((fallthrough));
    case 7: shm_ring_put(&words[6], values[6]); __attribute__((fallthrough));
    case 6: shm_ring_put(&words[5], values[5]); __attribute__((fallthrough));
    case 5: shm_ring_put(&words[4], values[4]); __attribute__((fallthrough));
    case 4: shm_ring_put(&words[3], values[3]); __attribute__((fallthrough));
    case 3: shm_ring_put(&words[2], values[2]); __attribute__((fallthrough));
    case 2: shm_ring_put(&words[1], values[1]); __attribute__((fallthrough));
    case 1: shm_ring_put(&words[0], values[0]); __attribute__((fallthrough));
    default: break;
    }
    /* clang-format on */
}

/* `length` counts the trailer, and stands in its low bits. */
static inline void shm_ring_commit(struct shm_draft draft, uint64_t length, uint64_t trailer)
{
    shm_ring_put(&draft.words[(draft.position + length - 1) & draft.mask], trailer);
    shm_pair_add(&draft.ring->head, length);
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
    /* Unless NULL, called every few MiB of a copy, so that the reader can drop the pages it read.
     */
    void (*on_progress)(const void *context);
    const void *context;
};

/*
 * Whole records, oldest first, each a body and its trailer: walk them backwards by their lengths.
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
