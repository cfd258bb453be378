/* What follows from a metric in a window. text/metric_columns.c declares how each is shown. */
#ifndef MODEL_FIGURES_H
#define MODEL_FIGURES_H

#include <telemetry/reader.h>

/* The choices of --by: the breakdowns in the order of telem_by, then the rank. Each has a bit. */
#define BY_CHOICES "span|shape|site|rank"
enum { BY_RANK = 1 << TELEM_BREAKDOWNS, BY_ANY_ROWS = BY_RANK - 1 };

static inline bool by_is_chosen(unsigned choices, telem_by by)
{
    return choices >> by & 1;
}

/* The breakdown whose rows are shown in this `place` under a metric: sites, shapes, then spans. */
static inline telem_by by_shown_in(size_t place)
{
    return (telem_by)(TELEM_BREAKDOWNS - 1 - place);
}

/* What does not apply is TELEM_UNKNOWN or NaN. */
struct figures {
    telem_metric metric;
    const char *kind;
    bool saturated;
    double rate; /* of a counter's value or of the count, a second */
    double hit_rate;
    uint64_t untimed_count;
    uint64_t timed_ns; /* the total, if anything was timed */
    uint64_t mean_ns;
    uint64_t p50_ns;
    uint64_t p90_ns;
    uint64_t p99_ns;
    const telem_row *row; /* unless NULL: `metric` has the figures of this row alone */
    telem_by by;
};

/* The result points into the snapshot. */
struct figures figures_of(const telem_snapshot *snapshot, const telem_metric *metric);

/* Those of every metric and op in the snapshot's order, but kernels and ops by falling time. */
struct figures *figures_ranked(const telem_snapshot *snapshot, size_t *count);

/* Those of a metric's rows, the largest first and the null row last. free() either. */
struct figures *figures_of_rows(const telem_snapshot *snapshot, const telem_metric *metric,
                                telem_by by, size_t *count);

/* The snapshot's metrics and then its ops; NULL past the last. */
const telem_metric *metric_or_op(const telem_snapshot *snapshot, size_t index);

/* The value of the label `key`, or NULL. */
const char *metric_label(const telem_metric *metric, const char *key);

#endif
