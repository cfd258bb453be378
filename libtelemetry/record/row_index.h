/* The process's rows of breakdowns: finding one without the lock, and sharing out their limit. */
#ifndef RECORD_ROW_INDEX_H
#define RECORD_ROW_INDEX_H

#include "libtelemetry/plumbing/hash.h"
#include "shm/breakdown.h"
#include "space.h"

/* A path is 0 outside any span, the id of a timer's row, or this. */
#define PATH_LOST (SHM_MAX_BREAKDOWN_ID + 1)

struct row_key {
    uint32_t metric;
    enum shm_by by;
    uint32_t path;
    uint32_t shape_count;
    const uint64_t *shape;
    shm_ref site; /* by site, where the path may be PATH_LOST */
};

/* An entry is 0, or the high bits of a hash, these two and a row's reference. */
#define ROW_TAKEN (UINT64_C(1) << 33)
#define ROW_PASSED (UINT64_C(1) << 32) /* by a row that lies further on */

/* Open addressing, at most a quarter full. A larger one replaces it, and it then stays as it is. */
struct row_index {
    uint32_t mask;
    uint32_t shift; /* that turns a hash into its first place */
    uint64_t entries[];
};

/* Only its high bits are mixed well. */
static ALWAYS_INLINE uint64_t row_key_hash(struct row_key key)
{
    uint64_t hash = (key.path | (uint64_t)key.site << 32) * HASH_MULTIPLIER;

#pragma GCC unroll 4
    for (size_t i = 0; i < key.shape_count; i++)
        hash = (hash + key.shape[i]) * HASH_MULTIPLIER;
    /* Without the fold, keys that go up in equal steps can fall into clusters. */
    return ((hash ^ hash >> 32) + key.metric + (key.by << 24)) * HASH_MULTIPLIER | ROW_TAKEN;
}

/* NOLINTBEGIN(*UndefinedBinaryOperatorResult): no launch has fewer values than its shape. */
static ALWAYS_INLINE bool same_shape(const uint64_t *left, const uint64_t *right, size_t count)
{
    /* Three values are the commonest shape, and a loop would take twice the instructions. */
    if (likely(count == 3))
        return likely(left[0] == right[0]) && likely(left[1] == right[1]) &&
               likely(left[2] == right[2]);
    for (size_t i = 0; i < count; i++) {
        if (unlikely(left[i] != right[i]))
            return false;
    }
    return true;
}
/* NOLINTEND(*UndefinedBinaryOperatorResult) */

static ALWAYS_INLINE bool row_has_key(const struct shm_breakdown_row *row, struct row_key key)
{
    if (row->metric != key.metric || row->by != key.by)
        return false;
    if (key.by == SHM_BY_SHAPE)
        return same_shape(row->shape, key.shape, key.shape_count);
    if (key.by == SHM_BY_SITE)
        return row->site == key.site && (row->is_null ? PATH_LOST : row->path) == key.path;
    return row->path == key.path;
}

/* Any thread, without the lock. It may miss a row that was made since the caller last held that. */
static ALWAYS_INLINE const struct shm_breakdown_row *row_index_find(const struct process *process,
                                                                    struct row_key key)
{
    /* Acquire: an index must not be seen before the entries that were copied into it. */
    const struct row_index *index = load_acquire(&process->row_index);
    uint64_t hash = row_key_hash(key);

    if (unlikely(!index))
        return NULL;
    for (uint64_t at = hash >> index->shift;; at = (at + 1) & index->mask) {
        /* Acquire: a row must not be seen half made. */
        uint64_t entry = load_acquire(&index->entries[at]);
        const struct shm_breakdown_row *row = space_at(process, (shm_ref)entry);

        if ((entry ^ hash) < ROW_TAKEN && row_has_key(row, key))
            return row;
        /* Rare, unlike a taken place, so that endless shapes cost no mispredicted branch. */
        if (likely(!(entry & ROW_PASSED)))
            return NULL;
    }
}

/*
 * Finds the row or makes it. Needs the lock. NULL if the breakdown has had its share of the limit
 * or of the room: it then gets no new row ever, so that no row lacks samples that went to the null
 * row.
 */
const struct shm_breakdown_row *row_index_add(struct process *process, struct row_key key);

/* The same for the null row, which is not in the index and not limited. A failure is counted. */
const struct shm_breakdown_row *row_index_add_null(struct process *process, struct row_key key);

#endif
