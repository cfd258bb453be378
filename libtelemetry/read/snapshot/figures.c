#include "figures.h"

#include <stdlib.h>

#include "../metric/metric.h"
#include "breakdowns.h"
#include "incomplete.h"
#include "merge.h"
#include "shm/errors.h"

/* Fetching metrics ahead only costs time while they all fit the cache. */
enum { ENTRIES_AHEAD = 24, CACHED_ENTRIES = 8192 };

static bool keep_buckets(telem_snapshot *snapshot, telem_metric *metric)
{
    if (metric->bucket_count == 0) {
        metric->buckets = NULL;
        return true;
    }
    metric->buckets =
        arena_copy(&snapshot->arena, metric->buckets, metric->bucket_count, sizeof(telem_bucket));
    return metric->buckets != NULL;
}

/* Copies the first `count` metrics of a part straight into the snapshot, which will have `most`. */
static bool copy_metrics(telem_snapshot *snapshot, const struct interval *interval, size_t count,
                         size_t most)
{
    const struct part *part = interval->part;
    telem_bucket room[TELEM_BUCKETS];

    if (!list_reserve(&snapshot->metrics, most, sizeof(telem_metric)))
        return false;
    snapshot->metrics.count = count;

    telem_metric *metrics = snapshot->metrics.items;
    for (size_t i = 0; i < count; i++) {
        const struct entry *entry = part->order[i];

        /* Entries lie in the order of registration, so the processor cannot guess the next. */
        if (i + ENTRIES_AHEAD < count)
            __builtin_prefetch(part->order[i + ENTRIES_AHEAD]);
        if (count > CACHED_ENTRIES && i + ENTRIES_AHEAD < count) {
            __builtin_prefetch(&metrics[i + ENTRIES_AHEAD], 1);
            __builtin_prefetch((char *)&metrics[i + ENTRIES_AHEAD] + SHM_CACHE_LINE, 1);
        }
        interval_metric(interval, entry, &metrics[i], room);
        if (!keep_buckets(snapshot, &metrics[i]))
            return false;
    }
    return true;
}

static bool merge_entries(struct merge *merge, const struct interval *interval,
                          const struct entry *const *entries, size_t count, bool running)
{
    telem_bucket room[TELEM_BUCKETS];

    for (size_t i = 0; i < count; i++) {
        telem_metric metric;

        if (interval->part->hides_gauges && entries[i]->description->kind == TELEM_KIND_GAUGE)
            continue;
        interval_metric(interval, entries[i], &metric, room);
        if (!merge_add(merge, &metric, entries[i]->hash, running))
            return false;
    }
    return true;
}

/* Many processes do not fit the cache, and each one's entries, names and totals lie by number. */
static bool merge_by_number(struct merge *merge, const struct interval *interval, bool running)
{
    const struct part *part = interval->part;
    size_t count = part->totals.head.metric_count;
    const struct entry **entries = (const struct entry **)calloc(count + 1, sizeof(void *));

    if (!entries)
        return false;
    for (size_t i = 0; i < count; i++)
        entries[part->order[i]->number] = part->order[i];

    bool merged = merge_entries(merge, interval, entries, count, running);
    free((void *)entries);
    return merged;
}

/* How many of a process's metrics are listed: they are sorted by kind. */
static size_t count_listed(const telem_snapshot *snapshot, const struct part *part)
{
    if (!snapshot->defers_kernels)
        return part->totals.head.metric_count;
    for (size_t i = 0; i < part->totals.head.metric_count; i++)
        if (part->order[i]->description->kind >= TELEM_KIND_KERNEL)
            return i;
    return part->totals.head.metric_count;
}

/* The first is merged in order, which leaves little to sort. */
static bool merge_process(struct merge *merge, telem_snapshot *snapshot,
                          const struct interval *intervals, size_t index)
{
    const telem_process *process = (const telem_process *)snapshot->processes.items + index;
    const struct interval *interval = &intervals[index];
    const struct part *part = interval->part;
    bool running = process->state == TELEM_STATE_RUNNING;
    size_t listed = count_listed(snapshot, part);
    size_t copied = 0;

    if (!listed)
        return true;
    if (index > 0 && listed == part->totals.head.metric_count)
        return merge_by_number(merge, interval, running);
    /* A lone process's metrics need summing only from the first twin on. */
    if (snapshot->processes.count == 1 && !part->hides_gauges)
        copied = part->distinct_count < listed ? part->distinct_count : listed;
    if (copied > 0 && !copy_metrics(snapshot, interval, copied, listed))
        return false;
    return merge_entries(merge, interval, part->order + copied, listed - copied, running);
}

static bool fill_metrics(telem_snapshot *snapshot, const struct interval *intervals)
{
    struct merge merge = {0};
    bool filled = true;

    for (size_t i = 0; filled && i < snapshot->processes.count; i++)
        filled = merge_process(&merge, snapshot, intervals, i);
    filled = filled && merge_finish(&merge, snapshot) &&
             breakdowns_fill(snapshot, intervals, merge.uneven);
    merge_release(&merge);
    return filled;
}

static bool count_errors(telem_snapshot *snapshot, const struct interval *interval)
{
    const struct totals *now = &interval->part->totals;
    const struct totals *before = interval->from;

    snapshot->summary.dropped_samples += now->head.dropped_samples - before->head.dropped_samples;
    for (unsigned cause = 0; cause < now->head.error_count; cause++) {
        uint64_t gained =
            now->errors[cause] - (cause < before->head.error_count ? before->errors[cause] : 0);

        if (gained && !snapshot_count_error(snapshot, shm_error_name(cause), gained))
            return false;
    }
    return true;
}

/* The launches and submissions of the intervals that are neither listed nor held in a ring. */
static void count_dropped(telem_snapshot *snapshot, const struct interval *intervals)
{
    uint64_t launches = 0;
    uint64_t submissions = 0;

    for (size_t i = 0; i < snapshot->processes.count; i++) {
        const struct part *part = intervals[i].part;
        const struct totals *from = intervals[i].from;

        submissions += part->totals.head.ringless_submissions - from->head.ringless_submissions;
        for (size_t lane = 0; lane < part->totals.head.lane_count; lane++) {
            struct lane_total now = part->totals.lanes[lane];
            struct lane_total before = totals_lane(from, lane);

            launches += now.launches - before.launches;
            submissions += now.submissions - before.submissions;
        }
        if (!snapshot->detail.lists_events) {
            launches -= part->held_launches;
            submissions -= part->held_submissions;
        }
    }
    snapshot->summary.dropped_launches = launches - snapshot->launches.count;
    snapshot->summary.dropped_submissions = submissions - snapshot->submissions.count;
}

/* The time that some processes cover. */
struct extent {
    uint32_t run;
    uint64_t source;
    uint64_t start_ns;
    uint64_t end_ns;
};

static int compare_extents(const void *left_item, const void *right_item)
{
    const struct extent *left = left_item;
    const struct extent *right = right_item;

    return left->run != right->run ? COMPARE(left->run, right->run)
                                   : COMPARE(left->source, right->source);
}

/* Hosts' clocks may disagree, so a run lasts as long as it does on the longest of its hosts. */
static uint64_t sum_extents(struct list *list)
{
    const struct extent *extents = list->items;
    struct extent source = {0};
    uint64_t earlier_runs_ns = 0;
    uint64_t run_ns = 0;

    list_sort(list, sizeof(*extents), compare_extents);
    for (size_t i = 0; i < list->count; i++) {
        if (extents[i].run != source.run) {
            earlier_runs_ns = saturating_add(earlier_runs_ns, run_ns);
            run_ns = 0;
        }
        if (i == 0 || compare_extents(&source, &extents[i]) != 0)
            source = extents[i];
        if (extents[i].start_ns < source.start_ns)
            source.start_ns = extents[i].start_ns;
        if (extents[i].end_ns > source.end_ns)
            source.end_ns = extents[i].end_ns;
        if (saturating_subtract(source.end_ns, source.start_ns) > run_ns)
            run_ns = source.end_ns - source.start_ns;
    }
    return list->count ? saturating_add(earlier_runs_ns, run_ns) : TELEM_UNKNOWN;
}

/* From the earliest start among the processes to now, or to the last exit. */
static bool measure_duration(telem_snapshot *snapshot, const struct interval *intervals)
{
    const telem_process *processes = snapshot->processes.items;
    size_t count = snapshot->processes.count;
    struct extent *extents = arena_alloc(&snapshot->arena, count + 1, sizeof(*extents));

    if (!extents)
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct totals *from = intervals[i].from;

        extents[i] = (struct extent){.run = processes[i].joined.run,
                                     .source = processes[i].joined.source,
                                     .start_ns = from->words.count ? from->head.time_ns
                                                                   : processes[i].start_ns,
                                     .end_ns = processes[i].now_ns};
    }
    snapshot->summary.duration_ns = sum_extents(&(struct list){extents, count, count});
    return true;
}

bool figures_fill(telem_snapshot *snapshot, const struct interval *intervals)
{
    for (size_t i = 0; i < snapshot->processes.count; i++) {
        if (!count_errors(snapshot, &intervals[i]))
            return false;
    }
    if (snapshot->detail.counts_events)
        count_dropped(snapshot, intervals);
    return measure_duration(snapshot, intervals) && fill_metrics(snapshot, intervals) &&
           incomplete_from_intervals(snapshot, intervals);
}
