/* What the reader needs of metrics, besides what <telemetry/reader/metric.h> makes public. */
#ifndef READ_METRIC_METRIC_H
#define READ_METRIC_METRIC_H

#include <math.h>

#include <telemetry/reader.h>

#include "shm/histogram.h"

/* A metric with no name and no figures. */
#define METRIC_EMPTY(its_kind) ((telem_metric){.kind = (its_kind), .level = NAN})

/* As strcmp(), with NULL first. */
int text_compare(const char *left, const char *right);

/* telem_metric_compare() for qsort() and bsearch(). */
int metrics_order(const void *left, const void *right);

void labels_sort(telem_label *labels, size_t count);

static inline uint64_t saturating_add(uint64_t left, uint64_t right)
{
    return left > UINT64_MAX - right ? UINT64_MAX : left + right;
}

static inline uint64_t saturating_subtract(uint64_t left, uint64_t right)
{
    return left > right ? left - right : 0;
}

static inline uint64_t counter_sum(bool saturating, uint64_t left, uint64_t right)
{
    return saturating ? saturating_add(left, right) : left + right;
}

/* What a counter gained. One that has stuck at its limit reports that in every window. */
static inline uint64_t counter_gain(bool saturating, uint64_t later, uint64_t earlier)
{
    if (!saturating)
        return later - earlier;
    return later == UINT64_MAX ? later : saturating_subtract(later, earlier);
}

/* Whether `part` can lie in `whole`, if nothing has wrapped. */
static inline bool tally_covers(const telem_tally *whole, const telem_tally *part)
{
    return whole->value >= part->value && whole->timed_count >= part->timed_count &&
           whole->count - whole->timed_count >= part->count - part->timed_count &&
           whole->total_ns >= part->total_ns;
}

/* These three are the public calls of the same names, for the loops over all metrics. */

static inline void tally_add(telem_tally *sum, const telem_tally *added, bool saturating)
{
    sum->value = counter_sum(saturating, sum->value, added->value);
    sum->count += added->count;
    sum->timed_count += added->timed_count;
    sum->total_ns += added->total_ns;
}

static inline void tally_subtract(telem_tally *later, const telem_tally *earlier, bool saturating)
{
    later->value = counter_gain(saturating, later->value, earlier->value);
    later->count = saturating_subtract(later->count, earlier->count);
    later->timed_count = saturating_subtract(later->timed_count, earlier->timed_count);
    later->total_ns -= earlier->total_ns;
}

static inline telem_bucket bucket_numbered(unsigned number, uint64_t count)
{
    return (telem_bucket){shm_bucket_lowest(number), shm_bucket_highest(number), count};
}

#endif
