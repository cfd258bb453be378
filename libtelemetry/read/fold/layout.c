#include "layout.h"

#include <stdlib.h>
#include <string.h>

#include "../metric/rows.h"
#include "shm/errors.h"

/* About 2 MiB of rows. Workers that each meet new shapes or sites must not make the past grow for
 * ever. */
enum { MOST_SHAPES = 16384 };

struct shape_room {
    const telem_snapshot *earlier;
    size_t left;
};

static const telem_metric *metric_at(const telem_snapshot *snapshot, size_t index)
{
    return (const telem_metric *)snapshot->metrics.items + index;
}

static const telem_row *find_row(const telem_metric *metric, telem_by by, const telem_row *row)
{
    if (!metric || !metric->by[by].count)
        return NULL;
    return bsearch(row, metric->by[by].at, metric->by[by].count, sizeof(*row), rows_order);
}

/* These return an id, or 0 with no memory. */

static uint32_t add_row(struct layout *layout, struct laid_row row)
{
    return list_append(&layout->rows, &row, sizeof(row)) ? (uint32_t)layout->rows.count : 0;
}

/* Paths hold only names, so any timer of the name serves. */
static uint32_t find_timer(const struct layout *layout, const char *name)
{
    for (size_t i = 0; i < layout->life->metrics.count; i++) {
        const telem_metric *metric = metric_at(layout->life, i);

        if (metric->kind == TELEM_KIND_TIMER && metric->by_span && strcmp(metric->name, name) == 0)
            return (uint32_t)i + 1;
    }
    return 0;
}

static struct laid_row *row_with_id(const struct layout *layout, uint32_t id)
{
    return (struct laid_row *)layout->rows.items + id - 1;
}

static uint32_t *newest_step_in(struct layout *layout, uint32_t path)
{
    return path ? &row_with_id(layout, path)->newest_inside : &layout->newest_outermost;
}

static uint32_t step_into(struct layout *layout, uint32_t path, const char *timer)
{
    struct laid_row step = {
        .path = path, .by = TELEM_BY_SPAN, .older_beside = *newest_step_in(layout, path)};

    for (uint32_t id = step.older_beside; id; id = row_with_id(layout, id)->older_beside) {
        if (strcmp(metric_at(layout->life, row_with_id(layout, id)->metric - 1)->name, timer) == 0)
            return id;
    }
    step.metric = find_timer(layout, timer);

    uint32_t id = step.metric ? add_row(layout, step) : 0;
    if (id)
        *newest_step_in(layout, path) = id;
    return id;
}

static bool have_same_keys(const telem_row *left, const telem_row *right)
{
    if (left->shape_count != right->shape_count)
        return false;
    for (size_t i = 0; i < left->shape_count; i++) {
        if (strcmp(left->shape[i].key, right->shape[i].key) != 0)
            return false;
    }
    return true;
}

static uint32_t descriptor_with_keys(struct layout *layout, uint32_t id, const telem_row *row)
{
    struct laid_metric *metrics = layout->metrics.items;
    struct laid_metric twin = {metrics[id - 1].metric, row, true};

    if (!metrics[id - 1].keys)
        metrics[id - 1].keys = row;
    if (have_same_keys(metrics[id - 1].keys, row))
        return id;
    /* A metric's twins are the newest descriptors while its rows are laid out. */
    for (size_t i = layout->metrics.count; metrics[i - 1].is_twin; i--) {
        if (metrics[i - 1].metric == twin.metric && have_same_keys(metrics[i - 1].keys, row))
            return (uint32_t)i;
    }
    return list_append(&layout->metrics, &twin, sizeof(twin)) ? (uint32_t)layout->metrics.count : 0;
}

static uint32_t lay_row(struct layout *layout, uint32_t id, telem_by by, const telem_row *row)
{
    struct laid_row laid = {.metric = id, .by = by, .row = row};

    for (size_t i = 0; i < row->depth; i++) {
        laid.path = step_into(layout, laid.path, row->path[i]);
        if (!laid.path)
            return 0;
    }
    if (telem_breakdown_of(by)->has_shape)
        laid.metric = descriptor_with_keys(layout, id, row);
    return laid.metric ? add_row(layout, laid) : 0;
}

static bool gets_a_row(struct shape_room *room, const telem_metric *earlier, telem_by by,
                       const telem_row *row)
{
    if (row->is_null && !row->site)
        return false;
    if (by == TELEM_BY_SPAN || find_row(earlier, by, row))
        return true;
    if (!room->left)
        return false;
    room->left--;
    return true;
}

/* The null row comes last, so that the same figures always get the same numbers. */
static bool lay_rows(struct layout *layout, uint32_t id, telem_by by, struct shape_room *room)
{
    static const telem_row null_row = {.is_null = true};
    const telem_metric *metric = metric_at(layout->life, id - 1);
    const telem_metric *earlier =
        room->earlier ? telem_snapshot_lookup(room->earlier, metric) : NULL;
    telem_rows rows = metric->by[by];
    uint32_t *ids = list_extend(&layout->row_ids, rows.count, sizeof(*ids));
    uint32_t null_id = 0;

    if (!ids)
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        bool has_own = gets_a_row(room, earlier, by, &rows.at[i]);

        ids[i] = has_own ? lay_row(layout, id, by, &rows.at[i]) : 0;
        if (has_own && !ids[i])
            return false;
    }
    /* What has no row by site stays in its row by span. */
    for (size_t i = 0; by != TELEM_BY_SITE && i < rows.count; i++) {
        if (ids[i])
            continue;
        if (!null_id)
            null_id = add_row(layout, (struct laid_row){.metric = id, .by = by, .row = &null_row});
        if (!null_id)
            return false;
        ids[i] = null_id;
    }
    return true;
}

static size_t count_shapes(const telem_snapshot *snapshot)
{
    size_t count = 0;

    for (size_t i = 0; snapshot && i < snapshot->metrics.count; i++)
        count += metric_at(snapshot, i)->by_shape_count + metric_at(snapshot, i)->by_site_count;
    return count;
}

bool layout_make(struct layout *layout, const telem_snapshot *life, const telem_snapshot *earlier)
{
    size_t count = life->metrics.count;
    size_t earlier_shapes = count_shapes(earlier);
    struct shape_room room = {earlier,
                              earlier_shapes < MOST_SHAPES ? MOST_SHAPES - earlier_shapes : 0};

    *layout = (struct layout){.life = life};

    struct laid_metric *metrics = list_extend(&layout->metrics, count, sizeof(*metrics));
    if (!metrics)
        return false;
    for (size_t i = 0; i < count; i++)
        metrics[i] = (struct laid_metric){.metric = metric_at(life, i)};
    for (uint32_t id = 1; id <= count; id++) {
        for (telem_by by = 0; by < TELEM_BREAKDOWNS; by++) {
            if (metric_at(life, id - 1)->by[by].count && !lay_rows(layout, id, by, &room))
                return false;
        }
    }
    return true;
}

static void add_stored(struct stored_tally *stored, const telem_tally *tally)
{
    stored->count += tally->value + tally->count;
    stored->timed_count += tally->timed_count;
    stored->total_ns += tally->total_ns;
}

static bool store_metric(struct totals *totals, size_t number, telem_metric metric,
                         const telem_metric *gained)
{
    telem_bucket room[TELEM_BUCKETS];
    struct bucket_total buckets[TELEM_BUCKETS];

    /* A counter that has stuck at its limit reports that whatever its baseline is. */
    metric.saturating = false;
    if (gained)
        telem_metric_subtract(&metric, gained, room);
    if (metric.kind == TELEM_KIND_GAUGE)
        memcpy(&totals->metrics[number].tally.count, &metric.level, sizeof(metric.level));
    else
        add_stored(&totals->metrics[number].tally, &metric.tally);
    if (metric.kind == TELEM_KIND_KERNEL)
        totals->lanes[0].launches += metric.count;
    for (size_t i = 0; i < metric.bucket_count; i++)
        buckets[i] = (struct bucket_total){telem_bucket_number(metric.buckets[i].lowest_ns),
                                           metric.buckets[i].count};
    return totals_add_buckets(totals, number, buckets, metric.bucket_count);
}

/* A row by site stands in for a part of the row of its path, whose ids are `span_ids`. */
static void take_from_span(struct stored_tally *stored, const uint32_t *span_ids,
                           const telem_metric *metric, telem_row row)
{
    row.site = NULL;

    const telem_row *span = find_row(metric, TELEM_BY_SPAN, &row);
    struct stored_tally *rest = &stored[span_ids[span - metric->by_span] - 1];

    rest->count -= row.value + row.count;
    rest->timed_count -= row.timed_count;
    rest->total_ns -= row.total_ns;
}

/* Returns the ids of the rows that follow the metric's. */
static const uint32_t *store_rows(struct stored_tally *stored, const uint32_t *ids,
                                  const telem_metric *metric, const telem_metric *gained)
{
    const uint32_t *span_ids = ids;

    for (telem_by by = 0; by < TELEM_BREAKDOWNS; by++) {
        for (size_t i = 0; i < metric->by[by].count; i++) {
            telem_row row = metric->by[by].at[i];
            const telem_row *gained_row = find_row(gained, by, &row);
            uint32_t id = *ids++;

            if (gained_row)
                telem_tally_subtract(&row.tally, &gained_row->tally, false);
            if (id)
                add_stored(&stored[id - 1], &row.tally);
            if (id && by == TELEM_BY_SITE)
                take_from_span(stored, span_ids, metric, row);
        }
    }
    return ids;
}

static uint64_t count_errors(const telem_snapshot *snapshot, const char *cause)
{
    const telem_error_count *error;

    for (size_t i = 0; (error = telem_snapshot_error(snapshot, i)); i++) {
        if (strcmp(error->cause, cause) == 0)
            return error->count;
    }
    return 0;
}

static bool is_incomplete_by(const telem_snapshot *snapshot, const char *cause)
{
    const telem_cause *found;

    for (size_t i = 0; (found = telem_snapshot_incomplete(snapshot, i)); i++) {
        if (strcmp(found->name, cause) == 0)
            return true;
    }
    return false;
}

static uint64_t count_submissions(const telem_snapshot *snapshot)
{
    return snapshot->summary.submission_count + snapshot->summary.dropped_submissions;
}

/*
 * A past has no refusals, which would taint all windows to come. So where a member's refusal still
 * tells on a window, one of its errors counts in that window again.
 */
static void store_losses(struct totals *totals, const telem_snapshot *life,
                         const telem_snapshot *window)
{
    totals->head.dropped_samples = life->summary.dropped_samples;
    totals->head.ringless_submissions = count_submissions(life);
    if (window) {
        totals->head.dropped_samples -= window->summary.dropped_samples;
        totals->head.ringless_submissions -= count_submissions(window);
    }
    for (unsigned slot = 0; slot < SHM_ERROR_SLOTS; slot++) {
        const char *cause = shm_error_name(slot);
        uint64_t count = count_errors(life, cause);
        uint64_t gained = window ? count_errors(window, cause) : 0;

        if (window && count && !gained && is_incomplete_by(window, cause))
            gained = 1;
        totals->errors[slot] = count - gained;
        /* The slots that later versions use share a name. */
        if (slot && cause == shm_error_name(slot - 1))
            totals->errors[slot] = 0;
    }
}

static bool store_figures(const struct layout *layout, const telem_snapshot *window,
                          struct totals *totals, struct stored_tally *rows)
{
    const uint32_t *ids = layout->row_ids.items;

    for (size_t i = 0; i < layout->life->metrics.count; i++) {
        const telem_metric *metric = metric_at(layout->life, i);
        const telem_metric *gained = window ? telem_snapshot_lookup(window, metric) : NULL;

        if (!store_metric(totals, i, *metric, gained))
            return false;
        ids = store_rows(rows, ids, metric, gained);
    }
    return true;
}

bool layout_totals(const struct layout *layout, const telem_snapshot *window, struct totals *totals)
{
    struct list rows = {calloc(layout->rows.count + 1, sizeof(struct stored_tally)),
                        layout->rows.count, 0};

    totals->head = (struct totals_head){
        .error_count = SHM_ERROR_SLOTS, .lane_count = 1, .metric_count = layout->metrics.count};

    bool stored = rows.items && totals_clear(totals) &&
                  store_figures(layout, window, totals, rows.items) &&
                  totals_add_rows(totals, &rows);
    if (stored)
        store_losses(totals, layout->life, window);
    free(rows.items);
    return stored;
}

void layout_free(struct layout *layout)
{
    free(layout->metrics.items);
    free(layout->rows.items);
    free(layout->row_ids.items);
}
