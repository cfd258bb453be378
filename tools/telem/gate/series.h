/* Samples turned sideways: for each benchmark and figure, its value in every sample of a side. */
#ifndef GATE_SERIES_H
#define GATE_SERIES_H

#include "gate/samples.h"

enum { BASE, NEXT, SIDE_COUNT };

/* Figures beyond runs', counters, counts and means, in the order of the choices of --judge. */
enum extra {
    EXTRA_TAILS = 1,
    EXTRA_GAUGES = 2,
    EXTRA_OPS = 4,
    EXTRA_ROWS = 8,
    EXTRA_PRECISIONS = 16, /* the total of a kernel whose precision has changed */
    EXTRA_TOTALS = 32      /* of all kernels, where the two sides launch different ones */
};

struct benchmark {
    const char *name;
    const struct samples *sides[SIDE_COUNT]; /* NULL where a side lacks it */
    bool incomplete[SIDE_COUNT];
    bool kernels_replaced; /* each side launches one that the other does not */
    bool loses_timing;     /* NEXT has a larger share of launches without a time */
    size_t first;          /* its series among those that were chosen */
    size_t count;
};

struct side {
    const telem_metric *metric; /* from the first sample that has it; NULL for a run's figure */
    size_t sample_count;
    size_t present; /* the samples that have the metric; in the others a sum is 0 */
    bool higher_is_better;
    bool saturated;
    bool hidden;           /* a mapping may have moved more bytes than were counted */
    bool used;             /* a timer or kernel ran */
    bool lacks_rows;       /* of a row or span: a sample has the metric without such rows */
    bool has_null_row;     /* of a row or span: so it may be too low */
    long double *in_order; /* by sample; NaN where there is none, as for a mean of nothing */
    long double *values;   /* those that there are, ascending */
    size_t count;
    long double median, lowest, highest, mean; /* NaN with no values */
};

struct series {
    const struct benchmark *benchmark;
    struct figure figure;
    enum extra extra;     /* or 0 */
    const telem_row *row; /* unless NULL, the part of the metric that it covers */
    telem_by by;          /* of the row */
    struct text spelling;
    const telem_metric *metric; /* of either side */
    size_t place;               /* in the order of discovery */
    enum dimension dimension;
    bool noisy;
    struct side sides[SIDE_COUNT];
};

/* Which figures a command looks at. A pattern may match a name, a spelling or a benchmark. */
struct selection {
    const char *const *filters;
    size_t filter_count;
    const char *const *ignores;
    size_t ignore_count;
    bool counts_only;
    bool totals_only; /* the totals of all kernels, in place of single kernels and ops */
    unsigned extras;
};

struct series_list {
    struct list benchmarks; /* those of BASE, then those that only NEXT has */
    struct list chosen;     /* of struct series, by benchmark, then in the order of snapshots */
    struct keyed all;
};

/* `next` may be NULL. Borrows from the suites. */
struct series_list series_collect(struct suite *base, struct suite *next,
                                  const struct selection *selection);
void series_release(struct series_list *list);

bool series_matches(const struct series *series, const char *const *patterns, size_t count);

/* `name` may be NULL, and then matches none. */
bool name_matches(const char *name, const char *const *patterns, size_t count);

#endif
