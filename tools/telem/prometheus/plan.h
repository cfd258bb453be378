/* Chooses the metrics that fit in a scrape, and groups them by family, as the format demands. */
#ifndef PROMETHEUS_PLAN_H
#define PROMETHEUS_PLAN_H

#include "base/keyed.h"
#include "prometheus/scrape.h"

/* A histogram's bounds are 2^k - 1 ns: there the segment's own buckets end, so counts are exact. */
#define PROMETHEUS_FIRST_BOUND_POWER 10
#define PROMETHEUS_BOUND_COUNT 27

struct prometheus_member {
    const telem_metric *metric;
    struct prometheus_member *next; /* of the same family */
    uint32_t snapshot;
    bool renamed;
};

struct prometheus_family {
    struct prometheus_member *first;
    struct prometheus_member *last;
};

struct prometheus_plan {
    struct keyed families; /* by name */
    struct prometheus_family kernels;
    struct prometheus_member *members;
    size_t member_count;
    uint64_t series;
    uint64_t dropped_series;
};

void prometheus_plan_make(struct prometheus_plan *plan, const struct prometheus_scrape *scrape);

/* Counts so many series as served if the cap leaves room for them all, and otherwise as dropped. */
bool prometheus_plan_admits(struct prometheus_plan *plan, const struct prometheus_scrape *scrape,
                            uint64_t series);

void prometheus_plan_release(struct prometheus_plan *plan);

#endif
