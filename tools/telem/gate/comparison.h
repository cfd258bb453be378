/* Judges two sets of samples: constant counts exactly, the rest by one family of rank tests. */
#ifndef TELEM_GATE_COMPARISON_H
#define TELEM_GATE_COMPARISON_H

#include "gate/outcome.h"
#include "gate/series.h"
#include "gate/statistics.h"

#define DEFAULT_THRESHOLD 0.05

struct comparison_options {
    struct selection selection;
    double threshold; /* the least change that matters, as a share of the base's median */
    bool allow_new;
    bool allow_vanished;
};

/* In the order of a report. */
enum finding {
    FINDING_REGRESSED,
    FINDING_VANISHED,
    FINDING_NEW,
    FINDING_TOO_FEW_SAMPLES,
    FINDING_DROPPED,
    FINDING_SATURATED,
    FINDING_DIRECTIONS_DIFFER,
    FINDING_UNITS_DIFFER,
    FINDING_IMPROVED,
    FINDING_BELOW_THRESHOLD,
    FINDING_UNCHANGED
};

/* What does not apply is NULL or NaN. */
struct difference {
    const struct series *series; /* either of the two */
    const struct series *base;
    const struct series *next;
    enum finding finding;
    enum outcome outcome;
    bool tested; /* statistically */
    long double base_median;
    long double next_median;
    double change;        /* as a share of the base's median; infinite from zero */
    size_t worse_samples; /* of a tested count: those of NEW that are worse than all of BASE */
    struct interval interval;
    double p; /* for a change for the worse */
    double adjusted_p;
    double adjusted_p_better;
};

struct comparison {
    struct series_list base;
    struct series_list next;
    struct difference *differences; /* worst first */
    size_t count;
    size_t tests;
    size_t samples_needed; /* a side, to decide that many tests */
    size_t base_samples;
    size_t next_samples;
    uint64_t base_dropped;
    uint64_t next_dropped;
    double threshold;
    size_t tally[OUTCOME_COUNT];
    enum outcome outcome;
};

/* Borrows from the samples. With no figure to compare, the outcome is undecided. */
struct comparison comparison_make(const struct samples *base, const struct samples *next,
                                  const struct comparison_options *options);
void comparison_release(struct comparison *comparison);

#endif
