/*
 * A count and a total that are always in step, also if the writer dies in mid-update.
 *
 * One word, `recent`, holds the count and the total of the newest samples, so a sample is one add.
 * Before a field of it can overflow, the writer settles: it stores the whole value in the spare one
 * of two places, and then starts `recent` afresh, pointing there.
 *
 *     63        48   47    46        0
 *     0x4000 + count place     total
 */
#ifndef SHM_PAIR_H
#define SHM_PAIR_H

#include <stdbool.h>
#include <stdint.h>

#include "shm/order.h"

#define SHM_PAIR_PLACE (UINT64_C(1) << 47)
#define SHM_PAIR_ONE (UINT64_C(1) << 48)
#define SHM_PAIR_EMPTY (UINT64_C(1) << 62)
#define SHM_PAIR_FULL (UINT64_C(1) << 63)
/* Amounts below this are small. Those of a full word fit its total. */
#define SHM_PAIR_LARGE (UINT64_C(1) << 32)
/* A try fails only if the writer settles between two loads. */
#define SHM_PAIR_TRIES 100000

#define SHM_OLD_PAIR_SLOTS 4

struct shm_pair_value {
    uint64_t count;
    uint64_t total;
};

struct shm_pair {
    uint64_t recent; /* below SHM_PAIR_EMPTY it is the count of formats 1 and 2 */
    union {
        struct shm_pair_value settled[2];
        uint64_t old_totals[SHM_OLD_PAIR_SLOTS];
    };
};

/* How a pair starts, before it is published. */
static inline struct shm_pair shm_pair_of(uint64_t count, uint64_t total)
{
    return (struct shm_pair){.recent = SHM_PAIR_EMPTY, .settled = {{count, total}}};
}

static inline unsigned shm_pair_place(uint64_t recent)
{
    return (recent & SHM_PAIR_PLACE) != 0;
}

static inline struct shm_pair_value shm_pair_sum(struct shm_pair_value settled, uint64_t recent)
{
    return (struct shm_pair_value){settled.count + (recent - SHM_PAIR_EMPTY) / SHM_PAIR_ONE,
                                   settled.total + recent % SHM_PAIR_PLACE};
}

/* Owner thread only, as are the next four. */
static inline struct shm_pair_value shm_pair_own(const struct shm_pair *pair)
{
    return shm_pair_sum(pair->settled[shm_pair_place(pair->recent)], pair->recent);
}

/* Makes `value` the pair's. It must be the present one, or have a higher count. */
static inline void shm_pair_settle_at(struct shm_pair *pair, struct shm_pair_value value)
{
    unsigned spare = !shm_pair_place(pair->recent);

    /* Release: a reader that sees this place reused must also see the word that retired it. */
    store_release(&pair->settled[spare].count, value.count);
    /* Release: a reader that sees the new total must see that the count has changed. */
    store_release(&pair->settled[spare].total, value.total);
    /* Release: a reader that is pointed to the place must find the value there. */
    store_release(&pair->recent, SHM_PAIR_EMPTY + spare * SHM_PAIR_PLACE);
}

static inline void shm_pair_settle(struct shm_pair *pair)
{
    shm_pair_settle_at(pair, shm_pair_own(pair));
}

/* For a small amount. True if the word is full now: then settle the pair before the next add. */
static inline bool shm_pair_add_small(struct shm_pair *pair, uint64_t amount)
{
    /* Release: a reader that sees the count must find the place settled, and what is counted. */
    return add_own_release(&pair->recent, SHM_PAIR_ONE | amount);
}

static inline void shm_pair_add(struct shm_pair *pair, uint64_t amount)
{
    if (unlikely(amount >= SHM_PAIR_LARGE)) {
        struct shm_pair_value now = shm_pair_own(pair);

        shm_pair_settle_at(pair, (struct shm_pair_value){now.count + 1, now.total + amount});
    } else if (unlikely(shm_pair_add_small(pair, amount))) {
        shm_pair_settle(pair);
    }
}

static inline bool shm_pair_try(const struct shm_pair *pair, unsigned place,
                                struct shm_pair_value *value)
{
    struct shm_pair_value settled;

    /* Acquire: `recent` must not be older than the count, or it could be from an earlier turn. */
    settled.count = load_acquire(&pair->settled[place].count);

    /* Acquire: the total must not be older than the word that points to it. */
    uint64_t recent = load_acquire(&pair->recent);

    /* Acquire: the second count must not be older than the total, or reuse would go unseen. */
    settled.total = load_acquire(&pair->settled[place].total);
    *value = shm_pair_sum(settled, recent);
    return shm_pair_place(recent) == place &&
           load_relaxed(&pair->settled[place].count) == settled.count;
}

/* In formats 1 and 2 the count was its own sequence number, and picked the total's slot. */
static inline bool shm_old_pair_try(const struct shm_pair *pair, uint64_t count,
                                    struct shm_pair_value *value)
{
    value->count = count;
    /* Acquire: the second count must not be older than the total, or reuse would go unseen. */
    value->total = load_acquire(&pair->old_totals[count % SHM_OLD_PAIR_SLOTS]);
    return load_relaxed(&pair->recent) - count < SHM_OLD_PAIR_SLOTS - 1;
}

/* Any process. False if the writer outran every try. */
static inline bool shm_pair_read(const struct shm_pair *pair, struct shm_pair_value *value)
{
    for (int tries = 0; tries < SHM_PAIR_TRIES; tries++) {
        /* Acquire: an old pair's total must not be older than its count. */
        uint64_t first = load_acquire(&pair->recent);

        if (first >= SHM_PAIR_EMPTY ? shm_pair_try(pair, shm_pair_place(first), value)
                                    : shm_old_pair_try(pair, first, value))
            return true;
    }
    return false;
}

#endif
