/*
 * A thread's way from a sample to the cells of its rows, in three steps:
 *
 * 1. The row cache, which is the row that the thread used last for this metric. Mostly it is right.
 *    Programs go round their shapes, so by shape it also has the row that followed last time.
 * 2. breakdown_try_*(): the process's index gives the row, and the thread's `row_cells` its cell.
 * 3. breakdown_by_*(): a row or cell that is new is made, under the lock.
 *
 * The last step cannot fail. What has no row goes to the null row, and where rows are off or even
 * that cannot be made, to the breakdown's `fallback_cell`.
 */
#ifndef RECORD_BREAKDOWN_H
#define RECORD_BREAKDOWN_H

#include "row_index.h"
#include "thread.h"

/* No path is this, so a row cache that has it misses. */
#define NO_PATH UINT32_MAX

/* What a thread knows of one breakdown of one metric. Readers ignore all this. */
struct breakdown {
    uint32_t metric;
    shm_ref null_cell; /* 0 until it is made */
    shm_ref fallback_cell;
    bool is_closed;          /* it gets no new row */
    bool is_closed_to_sites; /* by span: the metric gets no new row by site */
};

struct span_breakdown {
    uint32_t cached_path;
    struct span_cells cached;
    struct breakdown breakdown;
};

struct shape_cell {
    struct shm_breakdown_cell shared;
    shm_ref shape;    /* its row's values */
    shm_ref follower; /* the cell of the next other shape, when it was last used; at first itself */
};

struct shape_breakdown {
    const uint64_t *cached_shape; /* NULL if there is none */
    shm_ref cached_cell;
    uint32_t shape_count;
    struct breakdown breakdown;
};

/* A sample that has no row by span must still count, so it goes to the metric's `own_cell`. */
void breakdown_init_spans(struct span_breakdown *spans, const struct shm_metric *metric,
                          shm_ref own_cell);
void breakdown_init_shapes(struct shape_breakdown *shapes, const struct shm_metric *metric,
                           const struct thread *thread);

struct span_row breakdown_by_span(struct thread *thread, struct span_breakdown *spans,
                                  uint32_t path);

/* `is_known` is false for a sample that has no usable shape. */
shm_ref breakdown_by_shape(struct thread *thread, struct shape_breakdown *shapes,
                           const uint64_t *shape, bool is_known);

/*
 * The cell of the row by site, for a sample that has the cell `span_cell` in `path`. If there can
 * be no such row, that cell.
 */
shm_ref breakdown_by_site(struct thread *thread, struct breakdown *spans, shm_ref span_cell,
                          uint32_t path, shm_ref site);

/* The cell for the `row` that the index gave, which may be NULL. 0 if something must be made. */
static ALWAYS_INLINE shm_ref breakdown_cell_of(const struct thread *thread,
                                               const struct breakdown *breakdown,
                                               const struct shm_breakdown_row *row)
{
    if (row)
        return array_get(&thread->row_cells, row->id);
    /* The thread learnt under the lock that the breakdown is closed, so it has missed no row. */
    return breakdown->is_closed ? breakdown->null_cell : 0;
}

static inline struct span_row breakdown_span_row(shm_ref cell, const struct shm_breakdown_row *row)
{
    return (struct span_row){.cell = cell,
                             .inner_path = row && !row->is_deepest ? row->id : PATH_LOST};
}

/* Brings the row of `path` into the cache. False if something must be made, or with ON_LOAN. */
static ALWAYS_INLINE bool breakdown_try_span(struct thread *thread, struct span_breakdown *spans,
                                             uint32_t path)
{
    if (likely(spans->cached_path == path))
        return true;

    struct row_key key = {spans->breakdown.metric, SHM_BY_SPAN, path, 0, NULL, 0};
    const struct shm_breakdown_row *row = row_index_find(thread->process, key);
    shm_ref cell = 0;

    if (likely(path < PATH_LOST))
        cell = breakdown_cell_of(thread, &spans->breakdown, row);
    else if (path == PATH_LOST)
        cell = spans->breakdown.null_cell;
    if (!cell)
        return false;
    spans->cached_path = path;
    spans->cached.row = breakdown_span_row(cell, row);
    return true;
}

/* Makes `cached_cell` that of the shape, if it is the last one or that one's follower. */
static ALWAYS_INLINE bool breakdown_recall_shape(const struct thread *thread,
                                                 struct shape_breakdown *shapes,
                                                 const uint64_t *shape)
{
    if (unlikely(!shapes->cached_shape))
        return false;
    if (likely(same_shape(shapes->cached_shape, shape, shapes->shape_count)))
        return true;

    const struct shape_cell *last = thread_at(thread, shapes->cached_cell);
    const struct shape_cell *follower = thread_at(thread, last->follower);
    const uint64_t *expected = thread_at(thread, follower->shape);

    if (!same_shape(expected, shape, shapes->shape_count))
        return false;
    shapes->cached_shape = expected;
    shapes->cached_cell = last->follower;
    return true;
}

static ALWAYS_INLINE shm_ref breakdown_look_up_shape(struct thread *thread,
                                                     struct shape_breakdown *shapes,
                                                     const uint64_t *shape, uint32_t count)
{
    struct row_key key = {shapes->breakdown.metric, SHM_BY_SHAPE, 0, count, shape, 0};
    const struct shm_breakdown_row *row = row_index_find(thread->process, key);
    shm_ref cell = breakdown_cell_of(thread, &shapes->breakdown, row);

    if (!row || !cell)
        return cell;
    if (shapes->cached_shape)
        ((struct shape_cell *)thread_at(thread, shapes->cached_cell))->follower = cell;
    shapes->cached_shape = row->shape;
    shapes->cached_cell = cell;
    return cell;
}

/* The cell of the shape's row, or 0 if something must be made. It does not ask the cache. */
static ALWAYS_INLINE shm_ref breakdown_try_shape(struct thread *thread,
                                                 struct shape_breakdown *shapes,
                                                 const uint64_t *shape)
{
    /* With a constant number of values the loops vanish, which are half of the work. */
    switch (shapes->shape_count) {
    case 1:
        return breakdown_look_up_shape(thread, shapes, shape, 1);
    case 2:
        return breakdown_look_up_shape(thread, shapes, shape, 2);
    case 3:
        return breakdown_look_up_shape(thread, shapes, shape, 3);
    default:
        return breakdown_look_up_shape(thread, shapes, shape, shapes->shape_count);
    }
}

/* A token of telem_site_path() has its site in the bits from here up. */
#define TOKEN_SITE_SHIFT 48

/* The token of telem_span_path(). Its generation tells a fork that the path was its parent's. */
static inline uint64_t breakdown_token(const struct thread *thread, uint32_t path)
{
    return path ? thread->token_base | path : 0;
}

static inline uint32_t breakdown_path_of(const struct thread *thread, uint64_t token)
{
    uint64_t plain = token & ((UINT64_C(1) << TOKEN_SITE_SHIFT) - 1);
    uint64_t path = plain ? plain ^ thread->token_base : 0;

    return path < PATH_LOST ? (uint32_t)path : PATH_LOST;
}

#endif
