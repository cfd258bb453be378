/* Metrics, their rows, and the arithmetic of both. Include <telemetry/reader.h>. */
#ifndef TELEM_READER_METRIC_H
#define TELEM_READER_METRIC_H

#include <telemetry/reader/target.h>

TELEM_BEGIN_DECLS

typedef enum telem_kind {
    TELEM_KIND_COUNTER,
    TELEM_KIND_GAUGE,
    TELEM_KIND_TIMER,
    TELEM_KIND_KERNEL,
    TELEM_KIND_OP /* only from telem_snapshot_op() and the lookups */
} telem_kind;

/* The figures that add up. A metric and a row have them as `tally`, and by their own names too. */
#define TELEM_TALLY_FIELDS                                                                         \
    uint64_t value;       /* counters */                                                           \
    uint64_t count;       /* timers, kernels and ops, as are the next two */                       \
    uint64_t timed_count; /* those with a duration */                                              \
    uint64_t total_ns;

typedef struct telem_tally {
    TELEM_TALLY_FIELDS
} telem_tally;

typedef struct telem_bucket {
    uint64_t lowest_ns;
    uint64_t highest_ns;
    uint64_t count;
} telem_bucket;

/* The part of a metric's tally that lay inside one path of spans, or had one shape or site. */
typedef struct telem_row {
    const char *const *path; /* the timers of the open spans, outermost first */
    size_t depth;            /* 0: outside any span */
    const telem_value *shape;
    size_t shape_count;
    const char *site; /* "train.py:41"; NULL in the null row by site, and in other breakdowns */
    bool is_null; /* its path or shape is unknown, or past the limit of rows; it may have a site */
    __extension__ union {
        telem_tally tally;
        struct {
            TELEM_TALLY_FIELDS
        };
    };
} telem_row;

/* Sorted by telem_row_compare(), so the null row is last. Rows that are 0 are left out. */
typedef struct telem_rows {
    const telem_row *at; /* NULL if the metric has no such rows: a plain counter, an old file */
    size_t count;
} telem_rows;

/* The breakdowns: the ways in which a metric's tally is divided into rows. */
typedef enum telem_by { TELEM_BY_SPAN, TELEM_BY_SHAPE, TELEM_BY_SITE } telem_by;
#define TELEM_BREAKDOWNS 3

typedef struct telem_breakdown {
    const char *name; /* "span" */
    const char *key;  /* of its rows in JSON: "by_span" */
    unsigned kinds;   /* bit N is set if metrics of the telem_kind N may have it */
    bool has_path;    /* what tells its rows apart */
    bool has_shape;
    bool has_site;
} telem_breakdown;

/* Throughout, what is unknown or unset is NULL, TELEM_UNKNOWN or NaN. */
typedef struct telem_metric {
    telem_kind kind;
    const char *name;
    const telem_label *labels; /* sorted by key */
    size_t label_count;
    const char *precision; /* kernels and ops */
    const char *unit;
    const char *help;
    bool higher_is_better;
    bool saturating;
    bool detached; /* a timer that has had a detached span */
    bool entered;  /* and such spans were made ready to enter, so work may lie in their path */
    telem_combine combine;
    __extension__ union {
        telem_tally tally;
        struct {
            TELEM_TALLY_FIELDS
        };
    };
    double level;                /* gauges */
    const telem_bucket *buckets; /* non-empty ones, ascending */
    size_t bucket_count;
    /* NULL unless the buckets are unknown, as in some JSON: then its p50_ns, p90_ns and p99_ns. */
    const uint64_t *stated_ns;
    __extension__ union {
        telem_rows by[TELEM_BREAKDOWNS]; /* by telem_by */
        struct {
            const telem_row *by_span;
            size_t by_span_count;
            const telem_row *by_shape;
            size_t by_shape_count;
            const telem_row *by_site;
            size_t by_site_count;
        };
    };
} telem_metric;

/* NULL past the last. */
TELEM_EXPORT const telem_breakdown *telem_breakdown_of(telem_by by);

/* Orders rows as snapshots do; 0 means the same path, shape and site. */
TELEM_EXPORT int telem_row_compare(const telem_row *left, const telem_row *right);

/*
 * Orders metrics as snapshots do; 0 means that they are the same metric. It reads only the kind,
 * name, labels and precision, so you may fill in a metric yourself.
 */
TELEM_EXPORT int telem_metric_compare(const telem_metric *left, const telem_metric *right);

/*
 * The nearest-rank `percent` (0 to 100) to within 3.2 %, from the buckets. With none it is the one
 * that was stated, or else TELEM_UNKNOWN.
 */
TELEM_EXPORT uint64_t telem_metric_percentile(const telem_metric *metric, double percent);

/* A value wraps, unless it is `saturating`: then it stays at UINT64_MAX, also in a difference. */
TELEM_EXPORT void telem_tally_add(telem_tally *sum, const telem_tally *added, bool saturating);
TELEM_EXPORT void telem_tally_subtract(telem_tally *later, const telem_tally *earlier,
                                       bool saturating);

/*
 * Adds the tally and buckets of `added` to those of `sum`, and combines the levels of gauges as
 * `sum` says. Its buckets go to `room`, which must hold those of both and overlap neither's. Rows
 * stay as they are. Stated percentiles do not add up, and become unknown.
 */
TELEM_EXPORT void telem_metric_add(telem_metric *sum, const telem_metric *added,
                                   telem_bucket *room);

/*
 * The reverse, but that a gauge keeps its level. `room` must hold the buckets of `later`, and may
 * be where they are.
 */
TELEM_EXPORT void telem_metric_subtract(telem_metric *later, const telem_metric *earlier,
                                        telem_bucket *room);

/* Segments' buckets are numbered, so that they can be kept in little room. */
#define TELEM_BUCKETS 976

/* The number of the bucket that holds `duration_ns`. */
TELEM_EXPORT unsigned telem_bucket_number(uint64_t duration_ns);

/* The bucket with this `number`, which is below TELEM_BUCKETS, and this `count`. */
TELEM_EXPORT telem_bucket telem_bucket_numbered(unsigned number, uint64_t count);

TELEM_END_DECLS

#endif
