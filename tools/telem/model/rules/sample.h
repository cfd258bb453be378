/* What rules are held to: a snapshot, and the cost of the run that it came from. */
#ifndef MODEL_RULES_SAMPLE_H
#define MODEL_RULES_SAMPLE_H

#include <math.h>

#include "base/keyed.h"
#include "base/list.h"
#include "model/rules/figure.h"

/* The figures of each rank, with all its processes and restarts. */
struct rank_samples {
    struct sample *at; /* by rank */
    size_t count;
    size_t capacity;
    bool are_known; /* never of snapshot JSON, which has only the sum */
};

struct sample {
    long double run[RUN_FIGURE_COUNT]; /* by figure kind, or NaN */
    long double stalled_ns; /* NaN while a process runs, unless whoever has read it sets this */
    telem_snapshot *snapshot;
    struct rank_samples ranks;
    struct list killed; /* its processes that pass for dismissed, but whose death a verdict tells */
    struct keyed by_label; /* lists of metrics, made at first need */
    enum { LIBRARIES_UNKNOWN, ONE_LIBRARY, TWO_LIBRARIES } libraries; /* likewise */
    bool borrowed;    /* another sample owns the snapshot */
    bool is_interval; /* what is late is judged in a later one */

    /* Of a rank's sample: */
    bool ignores_missing_ranks; /* they are others, and take nothing from its figures */
    bool is_partial;            /* the rank was seen for only a part of the interval */
    uint64_t rank;
};

/* Takes the snapshot over. */
struct sample sample_of(telem_snapshot *snapshot);
void sample_release(struct sample *sample);

bool sample_is_incomplete(const struct sample *sample);

/*
 * Whether a process records into two segments, as one does that links the static library or an
 * earlier soname and runs under the adapters.
 */
bool sample_has_two_libraries(struct sample *sample);

/* What the figure is divided by: the sample's iterations if it is a sum, else 1. */
long double sample_divisor(const struct sample *sample, const struct figure *figure,
                           const telem_metric *metric);

static inline long double known_or_nan(uint64_t value)
{
    return value == TELEM_UNKNOWN ? NAN : (long double)value;
}

#endif
