#include "interval.h"

#include <string.h>

#include "../metric/metric.h"

static telem_tally tally_of(const struct entry *entry, const struct stored_tally *stored)
{
    if (entry->description->kind == TELEM_KIND_COUNTER)
        return (telem_tally){.value = stored->count};
    return (telem_tally){
        .count = stored->count, .timed_count = stored->timed_count, .total_ns = stored->total_ns};
}

static inline telem_tally gain(const struct entry *entry, struct stored_tally now,
                               struct stored_tally before)
{
    telem_tally gained = tally_of(entry, &now);
    telem_tally earlier = tally_of(entry, &before);

    tally_subtract(&gained, &earlier, entry->description->saturating);
    return gained;
}

/* Some of the buckets that totals have for one metric. */
struct stored_buckets {
    const struct bucket_total *at;
    size_t count;
};

static struct stored_buckets buckets_of(const struct totals *totals, const struct entry *entry)
{
    const struct metric_total *total = &totals->metrics[entry->number];

    return (struct stored_buckets){totals->buckets + total->first_bucket, total->bucket_count};
}

static bool are_alike(const struct bucket_total *left, const struct bucket_total *right)
{
    return left->index == right->index && left->count == right->count;
}

/* A short interval changes few buckets. Those that are alike at either end would only cancel out.
 */
static void trim_alike(struct stored_buckets *now, struct stored_buckets *before)
{
    while (now->count && before->count && are_alike(now->at, before->at)) {
        *now = (struct stored_buckets){now->at + 1, now->count - 1};
        *before = (struct stored_buckets){before->at + 1, before->count - 1};
    }
    while (now->count && before->count &&
           are_alike(&now->at[now->count - 1], &before->at[before->count - 1])) {
        now->count--;
        before->count--;
    }
}

static void set_buckets(telem_metric *metric, struct stored_buckets stored, telem_bucket *room)
{
    for (size_t i = 0; i < stored.count; i++)
        room[i] = bucket_numbered((unsigned)stored.at[i].index, stored.at[i].count);
    metric->buckets = room;
    metric->bucket_count = stored.count;
}

static void gain_durations(const struct interval *interval, const struct entry *entry,
                           telem_metric *metric, telem_bucket *room)
{
    const struct part *part = interval->part;
    struct stored_buckets now = buckets_of(&part->totals, entry);

    if (part->timer_flags) {
        metric->detached = part->timer_flags[entry->number] & SHM_HAD_DETACHED_SPAN;
        metric->entered = part->timer_flags[entry->number] & SHM_WAS_ENTERED;
    }
    metric->tally = tally_of(entry, &part->totals.metrics[entry->number].tally);
    if (entry->number >= interval->from->head.metric_count) {
        set_buckets(metric, now, room);
        return;
    }

    struct stored_buckets before = buckets_of(interval->from, entry);
    telem_bucket earlier_room[TELEM_BUCKETS];
    telem_metric earlier;

    entry_metric(entry, &earlier);
    earlier.tally = tally_of(entry, &interval->from->metrics[entry->number].tally);
    trim_alike(&now, &before);
    set_buckets(metric, now, room);
    set_buckets(&earlier, before, earlier_room);
    telem_metric_subtract(metric, &earlier, room);
}

void interval_metric(const struct interval *interval, const struct entry *entry,
                     telem_metric *metric, telem_bucket *room)
{
    const struct stored_tally *now = &interval->part->totals.metrics[entry->number].tally;

    entry_metric(entry, metric);
    if (metric->kind == TELEM_KIND_COUNTER)
        metric->tally = gain(entry, *now, totals_metric(interval->from, entry->number));
    else if (metric->kind == TELEM_KIND_GAUGE)
        memcpy(&metric->level, &now->count, sizeof(metric->level));
    else
        gain_durations(interval, entry, metric, room);
}

telem_row interval_row(const struct interval *interval, const struct row_entry *entry)
{
    telem_row row = entry->row;

    row.tally = gain(entry->of, interval->part->totals.rows[entry->number],
                     totals_row(interval->from, entry->number));
    return row;
}

telem_tally interval_unsplit(const struct interval *interval, const struct entry *entry,
                             telem_by by)
{
    struct stored_tally now = interval->part->totals.metrics[entry->number].tally;
    struct stored_tally before = totals_metric(interval->from, entry->number);

    if (!entry->description->has_rows[by])
        return gain(entry, now, before);
    if (entry->description->kind != TELEM_KIND_COUNTER)
        return (telem_tally){0};
    return (telem_tally){
        .value = counter_gain(entry->description->saturating, now.unsplit, before.unsplit)};
}
