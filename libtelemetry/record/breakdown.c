#include "breakdown.h"

#include "registry.h"

static struct breakdown without_rows(const struct shm_metric *metric, shm_ref fallback_cell)
{
    return (struct breakdown){metric->id, fallback_cell, fallback_cell, .is_closed = true};
}

void breakdown_init_spans(struct span_breakdown *spans, const struct shm_metric *metric,
                          shm_ref own_cell)
{
    if (load_relaxed(&metric->flags) & SHM_HAS_SPAN_ROWS) {
        spans->breakdown = (struct breakdown){.metric = metric->id, .fallback_cell = own_cell};
        spans->cached_path = NO_PATH;
    } else {
        /* Spans then leave the path at 0, so the cache is always right. */
        spans->breakdown = without_rows(metric, own_cell);
        spans->cached.row = (struct span_row){.cell = own_cell};
    }
}

void breakdown_init_shapes(struct shape_breakdown *shapes, const struct shm_metric *metric,
                           const struct thread *thread)
{
    static const uint64_t no_values[1];
    shm_ref unseen = thread->unseen_cell;

    if (load_relaxed(&metric->flags) & SHM_HAS_SHAPE_ROWS) {
        shapes->breakdown = (struct breakdown){.metric = metric->id, .fallback_cell = unseen};
        shapes->shape_count = metric->shape_count;
    } else {
        /* No value is compared, so the cache is always right. */
        shapes->breakdown = without_rows(metric, unseen);
        shapes->cached_shape = no_values;
        shapes->cached_cell = unseen;
    }
}

static const struct shm_breakdown_row *add_row(struct thread *thread, struct row_key key,
                                               bool is_null)
{
    struct process *process = thread->process;

    if (!process_lock(process))
        return NULL;

    const struct shm_breakdown_row *row =
        is_null ? row_index_add_null(process, key) : row_index_add(process, key);

    process_unlock(process);
    return row;
}

static shm_ref make_counter_cell(struct thread *thread, const struct shm_breakdown_row *row,
                                 enum thread_lack lack)
{
    /* A line of its own, since some processors are slow to reach one line through two views. */
    struct shm_counter_part *part = thread_alloc(thread, SHM_CACHE_LINE, SHM_CACHE_LINE, lack);

    if (!part)
        return 0;
    part->row = row->id;
    return thread_link_cell(thread, &part->counter.cell, SHM_PART_CELL | row->metric);
}

static shm_ref make_timed_cell(struct thread *thread, const struct shm_breakdown_row *row,
                               enum thread_lack lack)
{
    struct shm_timed_part *part = thread_alloc(thread, sizeof *part, SHM_CACHE_LINE, lack);

    if (!part)
        return 0;
    part->timed.pair = shm_pair_of(0, 0);
    part->row = row->id;
    return thread_link_cell(thread, &part->timed.cell, SHM_PART_CELL | row->metric);
}

static shm_ref make_shape_cell(struct thread *thread, const struct shm_breakdown_row *row,
                               enum thread_lack lack)
{
    struct shape_cell *cell = thread_alloc(thread, sizeof *cell, SHM_CACHE_LINE, lack);

    if (!cell)
        return 0;
    cell->shared.pair = shm_pair_of(0, 0);
    /* By way of the row, for a shape of no values may lie just past the end of a view. */
    cell->shape = thread_ref(thread, row) + (shm_ref)shm_words(sizeof *row);
    cell->follower = thread_link_cell(thread, &cell->shared.cell, SHM_BREAKDOWN_CELL | row->id);
    return cell->follower;
}

static enum thread_lack lack_of(const struct shm_breakdown_row *row)
{
    if (row->is_null)
        return LACKS_CELLS;
    return row->by == SHM_BY_SHAPE ? LACKS_SHAPES : LACKS_PATHS;
}

/* The thread's cell of the row, made if need be; or 0. */
static shm_ref need_cell(struct thread *thread, const struct shm_breakdown_row *row)
{
    enum thread_lack lack = lack_of(row);
    shm_ref *cell = thread_reach(thread, &thread->row_cells, row->id, lack);

    if (!cell)
        return 0;
    if (*cell)
        return *cell;
    if (row->by == SHM_BY_SHAPE)
        *cell = make_shape_cell(thread, row, lack);
    else if (registry_descriptor(thread->process, row->metric)->kind == SHM_COUNTER)
        *cell = make_counter_cell(thread, row, lack);
    else
        *cell = make_timed_cell(thread, row, lack);
    return *cell;
}

/* The cell of the null row, made if need be; or 0, with the cause counted. */
static shm_ref need_null_cell(struct thread *thread, struct breakdown *breakdown, enum shm_by by)
{
    if (breakdown->null_cell)
        return breakdown->null_cell;
    if (thread->lacks & LACKS_CELLS) {
        process_error(thread->process, thread->lack_cause);
        return 0;
    }

    struct row_key key = {.metric = breakdown->metric, .by = by};
    const struct shm_breakdown_row *row = add_row(thread, key, true);

    if (row)
        breakdown->null_cell = need_cell(thread, row);
    else
        thread_lack(thread, LACKS_CELLS);
    return breakdown->null_cell;
}

/* The row for `key`, made if need be; NULL if the process will never have one. */
static const struct shm_breakdown_row *need_row(struct thread *thread, struct breakdown *breakdown,
                                                struct row_key key)
{
    const struct shm_breakdown_row *row = row_index_find(thread->process, key);

    if (row || breakdown->is_closed || key.path == PATH_LOST)
        return row;
    row = add_row(thread, key, false);
    breakdown->is_closed = !row;
    return row;
}

struct span_row breakdown_by_span(struct thread *thread, struct span_breakdown *spans,
                                  uint32_t path)
{
    if (likely(breakdown_try_span(thread, spans, path)))
        return spans->cached.row;

    struct breakdown *breakdown = &spans->breakdown;
    struct row_key key = {breakdown->metric, SHM_BY_SPAN, path, 0, NULL, 0};
    const struct shm_breakdown_row *row = need_row(thread, breakdown, key);
    shm_ref cell = row ? need_cell(thread, row) : 0;

    if (!cell)
        cell = need_null_cell(thread, breakdown, SHM_BY_SPAN);
    /* This is not cached, so that each such sample comes here and counts the cause. */
    if (!cell)
        return breakdown_span_row(breakdown->fallback_cell, row);
    spans->cached_path = path;
    spans->cached.row = breakdown_span_row(cell, row);
    return spans->cached.row;
}

static struct row_key key_by_site(const struct breakdown *spans, uint32_t path, shm_ref site)
{
    return (struct row_key){.metric = spans->metric, .by = SHM_BY_SITE, .path = path, .site = site};
}

static NOINLINE shm_ref need_site_cell(struct thread *thread, struct breakdown *spans,
                                       uint32_t path, shm_ref site)
{
    struct row_key key = key_by_site(spans, path, site);
    const struct shm_breakdown_row *row = row_index_find(thread->process, key);

    if (!row && !spans->is_closed_to_sites) {
        row = add_row(thread, key, false);
        spans->is_closed_to_sites = !row;
    }
    return row ? need_cell(thread, row) : 0;
}

shm_ref breakdown_by_site(struct thread *thread, struct breakdown *spans, shm_ref span_cell,
                          uint32_t path, shm_ref site)
{
    if (span_cell == spans->fallback_cell)
        return span_cell;
    /* A path that has no row of its own must not get a part of one this way. */
    if (span_cell == spans->null_cell)
        path = PATH_LOST;

    const struct shm_breakdown_row *row =
        row_index_find(thread->process, key_by_site(spans, path, site));
    shm_ref cell = row ? array_get(&thread->row_cells, row->id) : 0;

    if (unlikely(!cell))
        cell = need_site_cell(thread, spans, path, site);
    return cell ? cell : span_cell;
}

static shm_ref need_shape_cell(struct thread *thread, struct shape_breakdown *shapes,
                               const uint64_t *shape)
{
    if (breakdown_recall_shape(thread, shapes, shape))
        return shapes->cached_cell;

    shm_ref cell = breakdown_look_up_shape(thread, shapes, shape, shapes->shape_count);

    if (cell)
        return cell;

    struct row_key key = {shapes->breakdown.metric, SHM_BY_SHAPE, 0, shapes->shape_count, shape, 0};
    const struct shm_breakdown_row *row = need_row(thread, &shapes->breakdown, key);

    return row ? need_cell(thread, row) : 0;
}

shm_ref breakdown_by_shape(struct thread *thread, struct shape_breakdown *shapes,
                           const uint64_t *shape, bool is_known)
{
    shm_ref cell = is_known ? need_shape_cell(thread, shapes, shape) : 0;

    if (!cell)
        cell = need_null_cell(thread, &shapes->breakdown, SHM_BY_SHAPE);
    return cell ? cell : shapes->breakdown.fallback_cell;
}
