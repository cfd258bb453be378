#include "by_name.h"

#include <string.h>

#include "../metric/metric.h"
#include "../metric/rows.h"

static bool add_metric(struct arena *arena, telem_metric *sum, const telem_metric *added)
{
    telem_bucket *room = arena_alloc(arena, sum->bucket_count + added->bucket_count, sizeof(*room));

    if (!room)
        return false;
    telem_metric_add(sum, added, room);
    return rows_add(arena, sum, added);
}

bool by_name_add(telem_snapshot *sum, const telem_snapshot *added)
{
    telem_metric *metrics = sum->metrics.items;
    const telem_error_count *errors = added->errors.items;

    for (size_t i = 0; i < sum->metrics.count; i++) {
        const telem_metric *twin = telem_snapshot_lookup(added, &metrics[i]);

        if (twin && twin->kind != TELEM_KIND_GAUGE && !add_metric(&sum->arena, &metrics[i], twin))
            return false;
    }
    for (size_t i = 0; i < added->errors.count; i++) {
        if (!snapshot_count_error(sum, errors[i].cause, errors[i].count))
            return false;
    }
    sum->summary.dropped_samples += added->summary.dropped_samples;
    sum->summary.dropped_launches += added->summary.dropped_launches;
    sum->summary.dropped_submissions += added->summary.dropped_submissions;
    return true;
}

static uint64_t count_of_cause(const telem_snapshot *snapshot, const char *cause)
{
    const telem_error_count *errors = snapshot->errors.items;

    for (size_t i = 0; i < snapshot->errors.count; i++) {
        if (strcmp(errors[i].cause, cause) == 0)
            return errors[i].count;
    }
    return 0;
}

static void subtract_losses(telem_snapshot *later, const telem_snapshot *earlier)
{
    telem_error_count *errors = later->errors.items;
    telem_summary *now = &later->summary;
    const telem_summary *before = &earlier->summary;
    size_t kept = 0;

    for (size_t i = 0; i < later->errors.count; i++) {
        telem_error_count gained = errors[i];

        gained.count = saturating_subtract(gained.count, count_of_cause(earlier, gained.cause));
        if (gained.count)
            errors[kept++] = gained;
    }
    later->errors.count = kept;
    now->dropped_samples = saturating_subtract(now->dropped_samples, before->dropped_samples);
    now->dropped_launches = saturating_subtract(now->dropped_launches, before->dropped_launches);
    now->dropped_submissions =
        saturating_subtract(now->dropped_submissions, before->dropped_submissions);
}

static bool subtract_metric(struct arena *arena, telem_metric *later, const telem_metric *earlier)
{
    telem_bucket *room = arena_alloc(arena, later->bucket_count, sizeof(*room));

    if (!room)
        return false;
    telem_metric_subtract(later, earlier, room);
    return rows_subtract(arena, later, earlier);
}

/*
 * Whether the rows of `later` can hold those of `earlier`. A past has room for only so many, and
 * has the rest in its null row. Such rows cannot be shared out over time, so `later` loses them.
 */
static bool fit_rows(telem_metric *later, const telem_metric *earlier)
{
    for (telem_by by = 0; by < TELEM_BREAKDOWNS; by++) {
        telem_rows *rows = &later->by[by];

        if (!rows->at || rows_cover(*rows, earlier->by[by]))
            continue;
        if (!rows->count || !rows->at[rows->count - 1].is_null)
            return false;
        *rows = (telem_rows){0};
    }
    return true;
}

static bool falls_short(const telem_tally *later, const telem_tally *earlier,
                        enum wrapping wrapping)
{
    if (wrapping == NOTHING_WRAPS)
        return !tally_covers(later, earlier);
    return later->count < earlier->count || later->timed_count < earlier->timed_count;
}

static void clear_figures(telem_metric *metric)
{
    metric->tally = (telem_tally){0};
    metric->bucket_count = 0;
    metric->stated_ns = NULL;
    for (telem_by by = 0; by < TELEM_BREAKDOWNS; by++)
        metric->by[by].count = 0;
}

bool by_name_subtract(telem_snapshot *later, const telem_snapshot *earlier, enum wrapping wrapping,
                      bool *fell_short)
{
    telem_metric *metrics = later->metrics.items;

    *fell_short = false;
    for (size_t i = 0; i < later->metrics.count; i++) {
        const telem_metric *twin = telem_snapshot_lookup(earlier, &metrics[i]);

        if (!twin)
            continue;

        bool rows_fit = wrapping == FIGURES_MAY_WRAP || fit_rows(&metrics[i], twin);
        if (!rows_fit || falls_short(&metrics[i].tally, &twin->tally, wrapping)) {
            *fell_short = true;
            clear_figures(&metrics[i]);
        } else if (!subtract_metric(&later->arena, &metrics[i], twin)) {
            return false;
        }
    }
    subtract_losses(later, earlier);
    return true;
}
