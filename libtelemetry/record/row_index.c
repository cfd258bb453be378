#include "row_index.h"

#include "array.h"

#define FIRST_ENTRIES 64
/* In a breakdown's count of rows: it gets no more. */
#define CLOSED UINT32_MAX

struct row_shares {
    uint32_t last_id;
    /* By enum shm_by, all but the null rows. Each has the whole limit to itself. */
    uint32_t limited_count[SHM_BREAKDOWNS];
    struct array depths; /* of the path inside a row by span, by the row's id */
    struct array null_rows;
    struct array taken; /* both by breakdown: see place_of() */
};

static unsigned whole_log2(uint64_t number)
{
    return 63U ^ (unsigned)__builtin_clzll(number | 1);
}

/*
 * The more rows a breakdown has, the more it must leave to the others: with 2^k of a limit of 2^n,
 * the share k / 2n. So the first with endless shapes stops near half of the limit, each further one
 * far earlier, and one that needs a handful finds them until next to nothing is left.
 */
static bool is_within_share(uint64_t limit, uint32_t all_taken, uint32_t taken)
{
    return taken != CLOSED && all_taken < limit &&
           (taken < 2 || (limit - all_taken) * 2 * whole_log2(limit) > limit * whole_log2(taken));
}

static void insert(struct row_index *index, uint64_t entry)
{
    uint64_t at = entry >> index->shift;

    /* Release, both: a thread that finds an entry must find all of its row. */
    for (; index->entries[at]; at = (at + 1) & index->mask)
        store_release(&index->entries[at], index->entries[at] | ROW_PASSED);
    store_release(&index->entries[at], entry & ~ROW_PASSED);
}

static bool make_room(struct process *process, uint32_t row_count)
{
    const struct row_index *old = process->row_index;
    uint64_t old_count = old ? old->mask + UINT64_C(1) : 0;
    uint64_t count = old ? 2 * old_count : FIRST_ENTRIES;

    if (row_count <= old_count / 4)
        return true;

    struct row_index *index = process_alloc(process, sizeof *index + count * sizeof(uint64_t));

    if (!index)
        return false;
    index->mask = (uint32_t)count - 1;
    index->shift = 64 - whole_log2(count);
    for (uint64_t i = 0; i < old_count; i++) {
        if (old->entries[i])
            insert(index, old->entries[i]);
    }
    /* Release: a thread that finds the index must find its mask and its entries. */
    store_release(&process->row_index, index);
    return true;
}

/* Tasks that each start the next would make paths without end, which no stack limits. */
static uint32_t depth_inside(const struct row_shares *shares, struct row_key key)
{
    return array_get(&shares->depths, key.path) + 1;
}

static shm_ref publish(struct process *process, struct shm_breakdown_row *row, struct row_key key,
                       bool is_null)
{
    shm_ref ref = space_ref(process, row);
    uint32_t depth = depth_inside(process->row_shares, key);

    *row =
        (struct shm_breakdown_row){.next = process->header->breakdown_rows,
                                   .id = ++process->row_shares->last_id,
                                   .metric = key.metric,
                                   .path = is_null ? 0 : key.path,
                                   .site = key.site,
                                   .by = (uint8_t)key.by,
                                   .is_null = is_null,
                                   .is_deepest = depth > process->settings.options.max_span_depth,
                                   .shape_count = (uint8_t)key.shape_count};
    for (uint32_t i = 0; i < key.shape_count; i++)
        row->shape[i] = key.shape[i];
    /* Release: a reader that sees the row must find all of it. It precedes any cell of the row. */
    store_release(&process->header->breakdown_rows, ref);
    return ref;
}

static bool has_shares(struct process *process)
{
    if (!process->row_shares)
        process->row_shares = process_alloc(process, sizeof *process->row_shares);
    return process->row_shares != NULL;
}

static uint32_t *place_of(struct process *process, struct array *array, struct row_key key)
{
    return array_reach(process, array, SHM_BREAKDOWNS * key.metric + key.by);
}

/* Room for the row that is published next, or NULL. */
static struct shm_breakdown_row *make_row(struct process *process, struct row_key key)
{
    struct row_shares *shares = process->row_shares;
    uint32_t count = shares->limited_count[SHM_BY_SPAN] + shares->limited_count[SHM_BY_SHAPE] +
                     shares->limited_count[SHM_BY_SITE];
    size_t bytes = sizeof(struct shm_breakdown_row) + key.shape_count * SHM_WORD;

    if (!make_room(process, count + 1))
        return NULL;
    if (key.by != SHM_BY_SPAN)
        return space_alloc_for_shape(process, bytes, SHM_WORD);

    uint32_t *depth = array_reach(process, &shares->depths, shares->last_id + 1);

    if (!depth)
        return NULL;
    *depth = depth_inside(shares, key);
    return space_alloc_for_path(process, bytes, SHM_WORD);
}

const struct shm_breakdown_row *row_index_add(struct process *process, struct row_key key)
{
    const struct shm_breakdown_row *found = row_index_find(process, key);

    if (found || !has_shares(process))
        return found;

    struct row_shares *shares = process->row_shares;
    uint32_t *taken = place_of(process, &shares->taken, key);
    struct shm_breakdown_row *row = NULL;
    bool is_lost = key.by == SHM_BY_SITE && key.path == PATH_LOST;

    /* A path that no row has comes from a token that telem_span_path() never gave. */
    if (!taken || (key.path > shares->last_id && !is_lost))
        return NULL;
    if (is_within_share(process->settings.options.max_rows, shares->limited_count[key.by], *taken))
        row = make_row(process, key);
    *taken = row ? *taken + 1 : CLOSED;
    if (row) {
        shares->limited_count[key.by]++;
        insert(process->row_index,
               row_key_hash(key) >> 32 << 32 | publish(process, row, key, is_lost));
    }
    return row;
}

const struct shm_breakdown_row *row_index_add_null(struct process *process, struct row_key key)
{
    shm_ref *ref =
        has_shares(process) ? place_of(process, &process->row_shares->null_rows, key) : NULL;
    struct shm_breakdown_row *row =
        ref && !*ref ? space_alloc(process, sizeof *row, SHM_WORD) : NULL;

    if (row)
        *ref = publish(process, row, key, true);
    return ref && *ref ? space_at(process, *ref) : NULL;
}
