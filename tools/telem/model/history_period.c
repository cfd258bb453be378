/* Packs metrics into periods and unpacks them. The reader library does the arithmetic. */
#include "model/history_period.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "libtelemetry/plumbing/hash.h"
#include "model/record.h"

/* A key's lowest bits say how its entries join, and the others are a hash of the metric. */
enum family { COUNTER, BUSY_TIME, TIMER, KERNEL, FIRST_GAUGE, FAMILY_MASK = 7 };

/* A bucket is kept as one word: its number, above its count. */
enum { COUNT_BITS = 54 };
#define COUNT_MASK ((UINT64_C(1) << COUNT_BITS) - 1)

const uint64_t period_all_kernels = KERNEL;

bool metric_is_busy_time(const telem_metric *metric)
{
    return metric->kind == TELEM_KIND_COUNTER && strcmp(metric->name, "device_busy_ns") == 0;
}

static uint64_t family_of_metric(const telem_metric *metric)
{
    switch (metric->kind) {
    case TELEM_KIND_COUNTER:
        return metric_is_busy_time(metric) ? BUSY_TIME : COUNTER;
    case TELEM_KIND_GAUGE:
        return FIRST_GAUGE + (uint64_t)metric->combine;
    case TELEM_KIND_TIMER:
        return TIMER;
    default:
        return KERNEL;
    }
}

static enum family family_of_key(uint64_t key)
{
    return key & FAMILY_MASK;
}

uint64_t period_key(const telem_metric *metric)
{
    uint64_t hash = hash_part(HASH_START, metric->name);

    hash = hash_part(hash, metric->precision ? metric->precision : "");
    for (size_t i = 0; i < metric->label_count; i++) {
        hash = hash_part(hash, metric->labels[i].key);
        hash = hash_part(hash, metric->labels[i].value);
    }
    return (hash & ~(uint64_t)FAMILY_MASK) | family_of_metric(metric);
}

/* For anything that starts with its key. */
static int compare_keys(const void *left, const void *right)
{
    return compare_numbers(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* A period while its entries are added, in the order of their keys. */
struct packing {
    struct period period;
    size_t bucket_capacity;
};

static struct packing packing_for(size_t most_entries)
{
    return (struct packing){.period.entries =
                                memory_resize(NULL, most_entries + 1, sizeof(struct period_entry))};
}

static void pack_buckets(struct packing *packing, const telem_metric *metric)
{
    struct period *period = &packing->period;
    size_t needed = period->bucket_count + metric->bucket_count;

    if (needed > packing->bucket_capacity)
        period->buckets =
            memory_reserve(period->buckets, &packing->bucket_capacity, needed, sizeof(uint64_t));
    for (size_t i = 0; i < metric->bucket_count; i++) {
        uint64_t number = telem_bucket_number(metric->buckets[i].lowest_ns);
        uint64_t count = metric->buckets[i].count & COUNT_MASK;

        period->buckets[period->bucket_count++] = number << COUNT_BITS | count;
    }
}

/* `metric` has a counter's value as its count. */
static void pack(struct packing *packing, uint64_t key, const telem_metric *metric,
                 float longest_ns)
{
    struct period *period = &packing->period;
    struct period_entry *entry = &period->entries[period->count++];

    *entry = (struct period_entry){.key = key,
                                   .count = metric->count,
                                   .timed_count = metric->timed_count,
                                   .total_ns = metric->total_ns,
                                   .longest_ns = longest_ns,
                                   .first_bucket = (uint32_t)period->bucket_count};
    if (family_of_key(key) >= FIRST_GAUGE)
        entry->level = metric->level;
    pack_buckets(packing, metric);
}

static struct period packing_finish(struct packing *packing)
{
    struct period period = packing->period;

    period.entries = memory_resize(period.entries, period.count + 1, sizeof(*period.entries));
    period.buckets = memory_resize(period.buckets, period.bucket_count + 1, sizeof(uint64_t));
    return period;
}

static size_t count_buckets(const struct period *period, const struct period_entry *entry)
{
    bool last = entry + 1 == period->entries + period->count;

    return (last ? period->bucket_count : entry[1].first_bucket) - entry->first_bucket;
}

/* Gives `metric` the entry's figures, with a counter's value as its count. */
static void unpack(const struct period *period, const struct period_entry *entry,
                   telem_metric *metric, telem_bucket *room)
{
    metric->count = entry->count;
    metric->timed_count = entry->timed_count;
    metric->total_ns = entry->total_ns;
    metric->level = entry->level;
    metric->buckets = room;
    metric->bucket_count = count_buckets(period, entry);
    for (size_t i = 0; i < metric->bucket_count; i++) {
        uint64_t word = period->buckets[entry->first_bucket + i];

        room[i] = telem_bucket_numbered((unsigned)(word >> COUNT_BITS), word & COUNT_MASK);
    }
}

static void order_keys(struct key_order *order, const telem_snapshot *snapshot, size_t count)
{
    order->count = count;
    order->items = memory_resize(order->items, count + 1, sizeof(*order->items));
    for (size_t i = 0; i < count; i++)
        order->items[i] = (struct keyed_index){period_key(telem_snapshot_metric(snapshot, i)), i};
    qsort(order->items, count, sizeof(*order->items), compare_keys);
}

/* One process's busy time is taken as one piece. */
static void pack_counter(struct packing *packing, uint64_t key, const telem_metric *counter)
{
    bool stuck = counter->saturating && counter->value == UINT64_MAX;

    if (stuck || counter->value == 0)
        return;

    telem_metric gain = {.count = counter->value};
    if (family_of_key(key) == BUSY_TIME)
        gain.total_ns = counter->value;
    pack(packing, key, &gain, (float)gain.total_ns);
}

static void pack_timed(struct packing *packing, uint64_t key, const telem_metric *metric)
{
    struct period_entry *all_kernels = &packing->period.entries[0];
    float longest_ns = 0;

    if (metric->count == 0)
        return;
    if (metric->bucket_count > 0)
        longest_ns = (float)metric->buckets[metric->bucket_count - 1].lowest_ns;
    pack(packing, key, metric, longest_ns);
    if (metric->kind != TELEM_KIND_KERNEL)
        return;
    all_kernels->count += metric->count;
    all_kernels->total_ns += metric->total_ns;
    if (longest_ns > all_kernels->longest_ns)
        all_kernels->longest_ns = longest_ns;
}

struct period period_of(const telem_snapshot *gain, struct key_order *order)
{
    size_t count = telem_snapshot_summary(gain)->metric_count;
    struct packing packing = packing_for(count + 1);

    /* A process only ever gains metrics. */
    if (order->count != count)
        order_keys(order, gain, count);
    pack(&packing, period_all_kernels, &(telem_metric){0}, 0);
    for (size_t i = 0; i < count; i++) {
        const telem_metric *metric = telem_snapshot_metric(gain, order->items[i].index);
        uint64_t key = order->items[i].key;

        if (metric->kind == TELEM_KIND_COUNTER)
            pack_counter(&packing, key, metric);
        else if (metric->kind == TELEM_KIND_GAUGE)
            pack(&packing, key, metric, 0);
        else
            pack_timed(&packing, key, metric);
    }
    return packing_finish(&packing);
}

/* Several periods that are walked side by side, key by key. */
struct join {
    const struct period *const *periods;
    size_t *places; /* in each, the next entry */
    size_t count;
    enum joining joining;
    struct packing packing;
    telem_metric sum; /* of the key in hand; clearing these two for each key would be dear */
    telem_metric added;
    telem_bucket added_buckets[TELEM_BUCKETS];
    telem_bucket sums[2][2 * TELEM_BUCKETS]; /* each sum is made from the other */
};

static const struct period_entry *next_entry(const struct join *join, size_t index)
{
    const struct period *period = join->periods[index];

    return join->places[index] < period->count ? &period->entries[join->places[index]] : NULL;
}

/* UINT64_MAX, which is in no family, once all have been walked. */
static uint64_t next_key(const struct join *join)
{
    uint64_t lowest = UINT64_MAX;

    for (size_t i = 0; i < join->count; i++) {
        const struct period_entry *entry = next_entry(join, i);

        if (entry && entry->key < lowest)
            lowest = entry->key;
    }
    return lowest;
}

/* The processor follows only a few arrays by itself, and a join may have hundreds. */
static void fetch_ahead(const struct period *period, const struct period_entry *entry)
{
    enum { BYTES_AHEAD = 128 };
    uintptr_t buckets = (uintptr_t)period->buckets + entry->first_bucket * sizeof(uint64_t);

    __builtin_prefetch((const void *)((uintptr_t)entry + BYTES_AHEAD));
    __builtin_prefetch((const void *)(buckets + BYTES_AHEAD));
}

static void join_key(struct join *join, uint64_t key)
{
    enum family family = family_of_key(key);
    bool gauge = family >= FIRST_GAUGE;
    bool newest_only = gauge && join->joining == JOIN_LATER;
    telem_metric *sum = &join->sum;
    float longest_ns = 0;
    size_t joined = 0;

    sum->kind = gauge ? TELEM_KIND_GAUGE : TELEM_KIND_TIMER;
    if (gauge)
        sum->combine = (telem_combine)(family - FIRST_GAUGE);
    for (size_t i = 0; i < join->count; i++) {
        const struct period_entry *entry = next_entry(join, i);
        telem_bucket *room = join->sums[joined % 2];

        if (!entry || entry->key != key)
            continue;
        if (joined == 0 || newest_only) {
            unpack(join->periods[i], entry, sum, room);
        } else {
            unpack(join->periods[i], entry, &join->added, join->added_buckets);
            telem_metric_add(sum, &join->added, room);
        }
        if (entry->longest_ns > longest_ns)
            longest_ns = entry->longest_ns;
        join->places[i]++;
        fetch_ahead(join->periods[i], entry);
        joined++;
    }
    if (family == KERNEL && join->packing.period.thinned)
        sum->bucket_count = 0;
    pack(&join->packing, key, sum, longest_ns);
}

struct period period_join(const struct period *const *periods, size_t count, enum joining joining)
{
    size_t most_entries = 0;
    bool thinned = false;

    if (count == 0)
        return (struct period){0};
    for (size_t i = 0; i < count; i++) {
        most_entries += periods[i]->count;
        thinned |= periods[i]->thinned;
    }

    struct join *join = memory_resize(NULL, 1, sizeof(*join));
    join->periods = periods;
    join->places = memory_zeroed(count, sizeof(size_t));
    join->count = count;
    join->sum = (telem_metric){0};
    join->added = (telem_metric){0};
    join->joining = joining;
    join->packing = packing_for(most_entries);
    join->packing.period.start_ns = periods[0]->start_ns;
    join->packing.period.end_ns = periods[count - 1]->end_ns;
    join->packing.period.thinned = thinned;
    for (uint64_t key; (key = next_key(join)) != UINT64_MAX;)
        join_key(join, key);

    struct period joined = packing_finish(&join->packing);
    free(join->places);
    free(join);
    return joined;
}

void period_thin(struct period *period)
{
    size_t kept = 0;

    for (size_t i = 0; i < period->count; i++) {
        struct period_entry *entry = &period->entries[i];
        size_t count = family_of_key(entry->key) == KERNEL ? 0 : count_buckets(period, entry);

        for (size_t k = 0; k < count; k++)
            period->buckets[kept + k] = period->buckets[entry->first_bucket + k];
        entry->first_bucket = (uint32_t)kept;
        kept += count;
    }
    period->bucket_count = kept;
    period->buckets = memory_resize(period->buckets, kept + 1, sizeof(uint64_t));
    period->thinned = true;
}

void period_drop_gauges(struct period *period)
{
    size_t kept = 0;

    for (size_t i = 0; i < period->count; i++)
        if (family_of_key(period->entries[i].key) < FIRST_GAUGE)
            period->entries[kept++] = period->entries[i];
    period->count = kept;
}

const struct period_entry *period_find(const struct period *period, uint64_t key)
{
    if (period->count == 0)
        return NULL;
    return bsearch(&key, period->entries, period->count, sizeof(*period->entries), compare_keys);
}

const struct period_entry *period_find_near(const struct period *period, uint64_t key,
                                            size_t *place)
{
    if (*place < period->count && period->entries[*place].key == key)
        return &period->entries[*place];

    const struct period_entry *entry = period_find(period, key);
    if (entry)
        *place = (size_t)(entry - period->entries);
    return entry;
}

void period_figures(const struct period *period, uint64_t key, telem_metric *metric)
{
    const struct period_entry *entry = period_find(period, key);

    memset(metric->by, 0, sizeof(metric->by));
    if (entry) {
        size_t count = count_buckets(period, entry);

        unpack(period, entry, metric, memory_resize(NULL, count + 1, sizeof(telem_bucket)));
        metric->value = metric->count;
        return;
    }
    metric->tally = (telem_tally){0};
    metric->level = NAN;
    metric->buckets = NULL;
    metric->bucket_count = 0;
}

struct period period_copy(const struct period *period)
{
    struct period copy = *period;

    copy.entries = memory_resize(NULL, period->count + 1, sizeof(*copy.entries));
    copy.buckets = memory_resize(NULL, period->bucket_count + 1, sizeof(*copy.buckets));
    if (period->count > 0) {
        memcpy(copy.entries, period->entries, period->count * sizeof(*copy.entries));
        memcpy(copy.buckets, period->buckets, period->bucket_count * sizeof(*copy.buckets));
    }
    return copy;
}

size_t period_bytes(const struct period *period)
{
    return period->count * sizeof(*period->entries) + period->bucket_count * sizeof(uint64_t);
}

void period_free(struct period *period)
{
    free(period->entries);
    free(period->buckets);
    *period = (struct period){0};
}
