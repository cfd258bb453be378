/* Adding and subtracting tallies, buckets and metrics. */
#include "metric.h"
#include "shm/histogram.h"

_Static_assert(TELEM_BUCKETS == SHM_BUCKETS, "the header numbers the format's buckets");

void telem_tally_add(telem_tally *sum, const telem_tally *added, bool saturating)
{
    tally_add(sum, added, saturating);
}

void telem_tally_subtract(telem_tally *later, const telem_tally *earlier, bool saturating)
{
    tally_subtract(later, earlier, saturating);
}

unsigned telem_bucket_number(uint64_t duration_ns)
{
    return shm_bucket_of(duration_ns);
}

telem_bucket telem_bucket_numbered(unsigned number, uint64_t count)
{
    return bucket_numbered(number, count);
}

static void add_buckets(telem_metric *sum, const telem_metric *added, telem_bucket *room)
{
    size_t count = 0;
    size_t own = 0;

    for (size_t i = 0; i < added->bucket_count; i++) {
        telem_bucket bucket = added->buckets[i];

        while (own < sum->bucket_count && sum->buckets[own].lowest_ns < bucket.lowest_ns)
            room[count++] = sum->buckets[own++];
        if (own < sum->bucket_count && sum->buckets[own].lowest_ns == bucket.lowest_ns)
            bucket.count += sum->buckets[own++].count;
        room[count++] = bucket;
    }
    while (own < sum->bucket_count)
        room[count++] = sum->buckets[own++];
    sum->buckets = room;
    sum->bucket_count = count;
}

static void subtract_buckets(telem_metric *later, const telem_metric *earlier, telem_bucket *room)
{
    size_t count = 0;
    size_t old = 0;

    for (size_t i = 0; i < later->bucket_count; i++) {
        telem_bucket bucket = later->buckets[i];

        while (old < earlier->bucket_count && earlier->buckets[old].lowest_ns < bucket.lowest_ns)
            old++;
        if (old < earlier->bucket_count && earlier->buckets[old].lowest_ns == bucket.lowest_ns)
            bucket.count = saturating_subtract(bucket.count, earlier->buckets[old].count);
        if (bucket.count)
            room[count++] = bucket;
    }
    later->buckets = room;
    later->bucket_count = count;
}

/* Buckets that hold only some of the samples would give wrong percentiles. */
static void forget_percentiles(telem_metric *metric)
{
    static const uint64_t unknown[] = {TELEM_UNKNOWN, TELEM_UNKNOWN, TELEM_UNKNOWN};

    metric->bucket_count = 0;
    metric->stated_ns = metric->timed_count ? unknown : NULL;
}

static double combine_levels(telem_combine combine, double left, double right)
{
    if (combine == TELEM_COMBINE_SUM)
        return left + right;
    if (isnan(left))
        return right;
    if (combine == TELEM_COMBINE_MAX)
        return right > left ? right : left;
    return right < left ? right : left;
}

void telem_metric_add(telem_metric *sum, const telem_metric *added, telem_bucket *room)
{
    bool both_timed = sum->timed_count && added->timed_count;

    sum->saturating |= added->saturating;
    /* Where one process has entered none of its spans, the path lacks that one's work. */
    if (added->detached)
        sum->entered = added->entered && (sum->entered || !sum->detached);
    sum->detached |= added->detached;
    tally_add(&sum->tally, &added->tally, sum->saturating);
    if (sum->kind == TELEM_KIND_GAUGE)
        sum->level = combine_levels(sum->combine, sum->level, added->level);
    add_buckets(sum, added, room);
    if (added->stated_ns)
        sum->stated_ns = added->stated_ns;
    if (sum->stated_ns && both_timed)
        forget_percentiles(sum);
}

void telem_metric_subtract(telem_metric *later, const telem_metric *earlier, telem_bucket *room)
{
    tally_subtract(&later->tally, &earlier->tally, later->saturating);
    subtract_buckets(later, earlier, room);
    if (earlier->timed_count && (later->stated_ns || earlier->stated_ns))
        forget_percentiles(later);
}
