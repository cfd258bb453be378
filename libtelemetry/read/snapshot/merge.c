#include "merge.h"

#include <stdlib.h>

#include "../metric/metric.h"
#include "../metric/rows.h"

enum { FEWEST_SLOTS = 64 };

struct sum {
    telem_metric metric;
    uint64_t hash;
    struct list buckets; /* telem_bucket */
    bool running;        /* a gauge: its level is that of running processes */
};

/* The slot of `metric`, or the free one where it belongs. */
static uint32_t *find_slot(const struct merge *merge, const telem_metric *metric, uint64_t hash)
{
    const struct sum *sums = merge->sums.items;

    for (size_t at = hash;; at++) {
        uint32_t *slot = &merge->slots[at & (merge->slot_count - 1)];

        if (!*slot || (sums[*slot - 1].hash == hash &&
                       telem_metric_compare(&sums[*slot - 1].metric, metric) == 0))
            return slot;
    }
}

static bool grow_table(struct merge *merge)
{
    const struct sum *sums = merge->sums.items;
    size_t slot_count = merge->slot_count ? merge->slot_count * 2 : FEWEST_SLOTS;
    uint32_t *slots = calloc(slot_count, sizeof(*slots));

    if (!slots)
        return false;
    free(merge->slots);
    merge->slots = slots;
    merge->slot_count = slot_count;
    for (size_t i = 0; i < merge->sums.count; i++)
        *find_slot(merge, &sums[i].metric, sums[i].hash) = (uint32_t)i + 1;
    return true;
}

static bool store_buckets(struct sum *sum)
{
    const struct list buckets = {(void *)sum->metric.buckets, sum->metric.bucket_count, 0};

    sum->buckets.count = 0;
    if (buckets.count && !list_append_all(&sum->buckets, &buckets, sizeof(telem_bucket)))
        return false;
    sum->metric.buckets = sum->buckets.items;
    return true;
}

static bool add_to_sum(struct merge *merge, struct sum *sum, const telem_metric *metric,
                       bool running)
{
    size_t bucket_count = sum->metric.bucket_count + metric->bucket_count;

    /* Of a gauge, ended processes are left out while one that has it still runs. */
    if (metric->kind == TELEM_KIND_GAUGE && sum->running != running) {
        if (running)
            sum->metric.level = metric->level;
        sum->running = true;
        return true;
    }
    for (telem_by by = 0; by < TELEM_BREAKDOWNS; by++) {
        if (sum->metric.by[by].at != metric->by[by].at) {
            sum->metric.by[by].at = rows_empty;
            merge->uneven = true;
        }
    }
    if (metric->kind == TELEM_KIND_COUNTER) {
        sum->metric.saturating |= metric->saturating;
        tally_add(&sum->metric.tally, &metric->tally, sum->metric.saturating);
        return true;
    }
    if (bucket_count > merge->room.capacity &&
        !list_reserve(&merge->room, bucket_count, sizeof(telem_bucket)))
        return false;
    telem_metric_add(&sum->metric, metric, merge->room.items);

    /* The room has the sum's buckets now, and their old place is the next addition's room. */
    struct list vacated = {sum->buckets.items, 0, sum->buckets.capacity};
    sum->buckets = merge->room;
    sum->buckets.count = sum->metric.bucket_count;
    merge->room = vacated;
    return true;
}

bool merge_add(struct merge *merge, const telem_metric *metric, uint64_t hash, bool running)
{
    if (merge->sums.count * 2 >= merge->slot_count && !grow_table(merge))
        return false;

    uint32_t *slot = find_slot(merge, metric, hash);
    if (*slot)
        return add_to_sum(merge, (struct sum *)merge->sums.items + *slot - 1, metric, running);

    struct sum *sum = list_extend(&merge->sums, 1, sizeof(*sum));
    if (!sum)
        return false;
    *sum = (struct sum){.metric = *metric, .hash = hash, .running = running};
    *slot = (uint32_t)merge->sums.count;
    return store_buckets(sum);
}

bool merge_finish(const struct merge *merge, telem_snapshot *snapshot)
{
    const struct sum *sums = merge->sums.items;
    telem_metric *metrics = list_extend(&snapshot->metrics, merge->sums.count, sizeof(*metrics));

    if (!metrics)
        return false;
    for (size_t i = 0; i < merge->sums.count; i++) {
        metrics[i] = sums[i].metric;
        metrics[i].buckets = arena_copy(&snapshot->arena, sums[i].buckets.items,
                                        sums[i].buckets.count, sizeof(telem_bucket));
        if (!metrics[i].buckets)
            return false;
    }
    list_sort(&(struct list){metrics, merge->sums.count, 0}, sizeof(*metrics), metrics_order);
    return true;
}

void merge_release(struct merge *merge)
{
    struct sum *sums = merge->sums.items;

    for (size_t i = 0; i < merge->sums.count; i++)
        free(sums[i].buckets.items);
    free(sums);
    free(merge->slots);
    free(merge->room.items);
}
