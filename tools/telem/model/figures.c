#include "model/figures.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/record.h"

struct figures figures_of(const telem_snapshot *snapshot, const telem_metric *metric)
{
    static const char *const kinds[] = {"counter", "gauge", "timer", "kernel", "op"};
    uint64_t window_ns = known_or_zero(telem_snapshot_summary(snapshot)->duration_ns);
    uint64_t amount = metric->kind == TELEM_KIND_COUNTER ? metric->value : metric->count;
    bool saturated = metric->saturating && amount == UINT64_MAX;
    uint64_t timed = metric->timed_count;

    return (struct figures){
        .metric = *metric,
        .kind = kinds[metric->kind],
        .saturated = saturated,
        .rate = window_ns && !saturated ? (double)amount * 1e9 / (double)window_ns : NAN,
        .hit_rate = telem_snapshot_hit_rate(snapshot, metric),
        .untimed_count = metric->count > timed ? metric->count - timed : 0,
        .timed_ns = timed ? metric->total_ns : TELEM_UNKNOWN,
        .mean_ns = timed ? metric->total_ns / timed : TELEM_UNKNOWN,
        .p50_ns = telem_metric_percentile(metric, 50),
        .p90_ns = telem_metric_percentile(metric, 90),
        .p99_ns = telem_metric_percentile(metric, 99),
    };
}

static int by_rank(const void *left_figures, const void *right_figures)
{
    const telem_metric *left = left_figures;
    const telem_metric *right = right_figures;

    if (left->kind == right->kind && left->kind >= TELEM_KIND_KERNEL &&
        left->total_ns != right->total_ns)
        return compare_numbers(right->total_ns, left->total_ns);
    return telem_metric_compare(left, right);
}

struct figures *figures_ranked(const telem_snapshot *snapshot, size_t *count)
{
    *count =
        telem_snapshot_summary(snapshot)->metric_count + telem_snapshot_summary(snapshot)->op_count;

    struct figures *all = memory_zeroed(*count, sizeof *all);
    for (size_t i = 0; i < *count; i++)
        all[i] = figures_of(snapshot, metric_or_op(snapshot, i));
    qsort(all, *count, sizeof *all, by_rank);
    return all;
}

static int by_size(const void *left_figures, const void *right_figures)
{
    const telem_row *left = ((const struct figures *)left_figures)->row;
    const telem_row *right = ((const struct figures *)right_figures)->row;
    int order = left->is_null - right->is_null;

    order = order ? order : compare_numbers(right->total_ns, left->total_ns);
    order = order ? order : compare_numbers(right->value + right->count, left->value + left->count);
    return order ? order : telem_row_compare(left, right);
}

struct figures *figures_of_rows(const telem_snapshot *snapshot, const telem_metric *metric,
                                telem_by by, size_t *count)
{
    const telem_row *rows = metric->by[by].at;
    telem_metric part = *metric;

    *count = metric->by[by].count;
    part.bucket_count = 0;
    part.stated_ns = NULL;

    struct figures *all = memory_zeroed(*count, sizeof *all);
    for (size_t i = 0; i < *count; i++) {
        part.tally = rows[i].tally;
        all[i] = figures_of(snapshot, &part);
        all[i].hit_rate = NAN;
        all[i].row = &rows[i];
        all[i].by = by;
    }
    qsort(all, *count, sizeof *all, by_size);
    return all;
}

const telem_metric *metric_or_op(const telem_snapshot *snapshot, size_t index)
{
    size_t metrics = telem_snapshot_summary(snapshot)->metric_count;

    return index < metrics ? telem_snapshot_metric(snapshot, index)
                           : telem_snapshot_op(snapshot, index - metrics);
}

const char *metric_label(const telem_metric *metric, const char *key)
{
    for (size_t i = 0; i < metric->label_count; i++)
        if (strcmp(metric->labels[i].key, key) == 0)
            return metric->labels[i].value;
    return NULL;
}
