/*
 * All that a process has recorded up to one moment, as one run of words: the head, then the errors,
 * the lanes, the metrics, their buckets and the rows. A baseline is the totals at a reset.
 */
#ifndef READ_DECODE_TOTALS_H
#define READ_DECODE_TOTALS_H

#include <stdbool.h>
#include <stdint.h>

#include "../base/arena.h"

struct totals_head {
    uint64_t time_ns;
    uint64_t dropped_samples;
    uint64_t ringless_submissions; /* of threads that had no ring */
    uint64_t error_count;
    uint64_t lane_count;
    uint64_t metric_count;
};

struct lane_total {
    uint64_t launches;
    uint64_t submissions;
};

/* A telem_tally in three words. */
struct stored_tally {
    uint64_t count; /* also a counter's value, or the bits of a gauge */
    uint64_t timed_count;
    union {
        uint64_t total_ns;
        uint64_t unsplit; /* of a counter with rows: what threads without a cell added */
    };
};

struct metric_total {
    struct stored_tally tally;
    uint32_t first_bucket;
    uint32_t bucket_count;
};

struct bucket_total {
    uint64_t index;
    uint64_t count;
};

struct totals {
    struct totals_head head;
    uint64_t *errors;             /* by cause */
    struct lane_total *lanes;     /* by number */
    struct metric_total *metrics; /* by number */
    struct bucket_total *buckets; /* non-empty ones, ascending for each metric */
    struct stored_tally *rows;    /* by number */
    size_t row_count;
    struct list words; /* owns the above; release its items with free() */
};

/* The totals of a process that has recorded nothing. */
extern const struct totals totals_none;

/* Makes all that the head counts zero. False with no memory. */
bool totals_clear(struct totals *totals);

/* Gives a metric all its buckets. Moves the arrays. */
bool totals_add_buckets(struct totals *totals, uint64_t metric, const struct bucket_total *buckets,
                        size_t count);

/* Appends the rows, a list of struct stored_tally, after the last bucket. Moves the arrays. */
bool totals_add_rows(struct totals *totals, const struct list *rows);

/* Copies the head into the words, which are then complete. */
void totals_seal(struct totals *totals);

/* Sets the rest from `words`, which may be empty. False if they are not totals. */
bool totals_parse(struct totals *totals);

static inline struct lane_total totals_lane(const struct totals *totals, uint64_t lane)
{
    return lane < totals->head.lane_count ? totals->lanes[lane] : (struct lane_total){0};
}

static inline struct stored_tally totals_metric(const struct totals *totals, uint64_t metric)
{
    return metric < totals->head.metric_count ? totals->metrics[metric].tally
                                              : (struct stored_tally){0};
}

static inline struct stored_tally totals_row(const struct totals *totals, uint64_t row)
{
    return row < totals->row_count ? totals->rows[row] : (struct stored_tally){0};
}

#endif
