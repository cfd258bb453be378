/* Packs metrics into periods, joins those as they are packed, and unpacks them. */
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

/* An empty period with this much room. Entries are added in the order of their keys. */
static struct period period_for(size_t most_entries, size_t most_buckets)
{
    struct period period = {0};

    period.entries = memory_resize(NULL, most_entries + 1, sizeof(*period.entries));
    period.buckets = memory_resize(NULL, most_buckets + 1, sizeof(uint64_t));
    return period;
}

static struct period_entry *add_entry(struct period *period, uint64_t key)
{
    struct period_entry *entry = &period->entries[period->count++];

    *entry = (struct period_entry){.key = key, .first_bucket = (uint32_t)period->bucket_count};
    return entry;
}

/* To the newest entry. */
static void add_bucket(struct period *period, uint64_t number, uint64_t count)
{
    period->buckets[period->bucket_count++] = number << COUNT_BITS | (count & COUNT_MASK);
}

static void give_back_room(struct period *period)
{
    period->entries = memory_resize(period->entries, period->count + 1, sizeof(*period->entries));
    period->buckets = memory_resize(period->buckets, period->bucket_count + 1, sizeof(uint64_t));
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
static void pack_counter(struct period *period, uint64_t key, const telem_metric *counter)
{
    bool stuck = counter->saturating && counter->value == UINT64_MAX;

    if (stuck || counter->value == 0)
        return;

    struct period_entry *entry = add_entry(period, key);
    entry->count = counter->value;
    if (family_of_key(key) == BUSY_TIME)
        entry->total_ns = counter->value;
    entry->longest_ns = (float)entry->total_ns;
}

static void pack_timed(struct period *period, uint64_t key, const telem_metric *metric)
{
    struct period_entry *all_kernels = &period->entries[0];

    if (metric->count == 0)
        return;

    struct period_entry *entry = add_entry(period, key);
    entry->count = metric->count;
    entry->timed_count = metric->timed_count;
    entry->total_ns = metric->total_ns;
    for (size_t i = 0; i < metric->bucket_count; i++) {
        const telem_bucket *bucket = &metric->buckets[i];

        add_bucket(period, telem_bucket_number(bucket->lowest_ns), bucket->count);
        entry->longest_ns = (float)bucket->lowest_ns;
    }
    if (metric->kind != TELEM_KIND_KERNEL)
        return;
    all_kernels->count += metric->count;
    all_kernels->total_ns += metric->total_ns;
    if (entry->longest_ns > all_kernels->longest_ns)
        all_kernels->longest_ns = entry->longest_ns;
}

struct period period_of(const telem_snapshot *gain, struct key_order *order)
{
    size_t count = telem_snapshot_summary(gain)->metric_count;
    size_t bucket_count = 0;

    /* A process only ever gains metrics. */
    if (order->count != count)
        order_keys(order, gain, count);
    for (size_t i = 0; i < count; i++)
        bucket_count += telem_snapshot_metric(gain, i)->bucket_count;

    struct period period = period_for(count + 1, bucket_count);
    add_entry(&period, period_all_kernels);
    for (size_t i = 0; i < count; i++) {
        const telem_metric *metric = telem_snapshot_metric(gain, order->items[i].index);
        uint64_t key = order->items[i].key;

        if (metric->kind == TELEM_KIND_COUNTER)
            pack_counter(&period, key, metric);
        else if (metric->kind == TELEM_KIND_GAUGE)
            add_entry(&period, key)->level = metric->level;
        else
            pack_timed(&period, key, metric);
    }
    give_back_room(&period);
    return period;
}

enum { WORD_BITS = 64, BUCKET_WORDS = (TELEM_BUCKETS + WORD_BITS - 1) / WORD_BITS };

/* Several periods that are walked side by side, key by key. */
struct join {
    const struct period *const *periods;
    size_t *places; /* in each, the next entry */
    size_t count;
    enum joining joining;
    struct period joined;
    /* The buckets of the key in hand, and a bit for each that is in use. Zero between keys. */
    uint64_t counts[TELEM_BUCKETS];
    uint64_t used[BUCKET_WORDS];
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

static double combine_levels(uint64_t key, double one, double other)
{
    telem_metric sum = {.kind = TELEM_KIND_GAUGE, .level = one};

    sum.combine = (telem_combine)(family_of_key(key) - FIRST_GAUGE);
    telem_metric_add(&sum, &(telem_metric){.kind = TELEM_KIND_GAUGE, .level = other}, NULL);
    return sum.level;
}

static void add_figures(struct period_entry *sum, const struct period_entry *added)
{
    sum->count += added->count;
    sum->timed_count += added->timed_count;
    sum->total_ns += added->total_ns;
    sum->longest_ns = added->longest_ns > sum->longest_ns ? added->longest_ns : sum->longest_ns;
}

static void gather_buckets(struct join *join, const struct period *period,
                           const struct period_entry *entry)
{
    size_t count = count_buckets(period, entry);

    for (size_t i = 0; i < count; i++) {
        uint64_t word = period->buckets[entry->first_bucket + i];
        uint64_t number = word >> COUNT_BITS;

        join->counts[number] += word & COUNT_MASK;
        join->used[number / WORD_BITS] |= UINT64_C(1) << number % WORD_BITS;
    }
}

static void pack_gathered_buckets(struct join *join)
{
    for (size_t word = 0; word < BUCKET_WORDS; word++) {
        for (uint64_t bits = join->used[word]; bits; bits &= bits - 1) {
            size_t number = word * WORD_BITS + (size_t)__builtin_ctzll(bits);

            add_bucket(&join->joined, number, join->counts[number]);
            join->counts[number] = 0;
        }
        join->used[word] = 0;
    }
}

static void join_key(struct join *join, uint64_t key)
{
    enum family family = family_of_key(key);
    bool has_buckets = family == TIMER || (family == KERNEL && !join->joined.thinned);
    struct period_entry *sum = add_entry(&join->joined, key);
    bool is_first = true;

    for (size_t i = 0; i < join->count; i++) {
        const struct period_entry *entry = next_entry(join, i);

        if (!entry || entry->key != key)
            continue;
        if (family < FIRST_GAUGE)
            add_figures(sum, entry);
        else if (is_first || join->joining == JOIN_LATER)
            sum->level = entry->level;
        else
            sum->level = combine_levels(key, sum->level, entry->level);
        if (has_buckets)
            gather_buckets(join, join->periods[i], entry);
        join->places[i]++;
        fetch_ahead(join->periods[i], entry);
        is_first = false;
    }
    if (has_buckets)
        pack_gathered_buckets(join);
}

struct period period_join(const struct period *const *periods, size_t count, enum joining joining)
{
    struct join join = {.periods = periods, .count = count, .joining = joining};
    size_t most_entries = 0;
    size_t most_buckets = 0;
    bool thinned = false;

    if (count == 0)
        return (struct period){0};
    for (size_t i = 0; i < count; i++) {
        most_entries += periods[i]->count;
        most_buckets += periods[i]->bucket_count;
        thinned |= periods[i]->thinned;
    }
    join.places = memory_zeroed(count, sizeof(size_t));
    join.joined = period_for(most_entries, most_buckets);
    join.joined.start_ns = periods[0]->start_ns;
    join.joined.end_ns = periods[count - 1]->end_ns;
    join.joined.thinned = thinned;
    for (uint64_t key; (key = next_key(&join)) != UINT64_MAX;)
        join_key(&join, key);
    give_back_room(&join.joined);
    free(join.places);
    return join.joined;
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
