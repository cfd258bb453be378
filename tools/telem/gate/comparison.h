/* Judges two suites: constant counts exactly, the rest by one family of tests. */
#ifndef GATE_COMPARISON_H
#define GATE_COMPARISON_H

#include "gate/difference.h"

/* A key of the context on which the two sides disagree. */
struct mismatch {
    const char *key;
    const char *values[SIDE_COUNT];
};

struct comparison {
    const struct suite *suites[SIDE_COUNT];
    const struct comparison_options *options;
    const struct sample *incomplete[SIDE_COUNT];
    struct series_list series;
    struct list differences; /* worst first */
    struct keyed mismatches;
    size_t judged; /* the figures that could have failed */
    size_t tests;
    size_t samples_needed; /* a side, to decide that many tests */
    bool counts_lack_samples;
    /* The time that leaves most room for a slowdown that did not fail, or NULL. */
    const struct difference *vaguest;
    double unseen_rate; /* the share of runs below which any change may have gone unseen, or NaN */
    size_t samples_to_settle; /* a side; 0 if no time is unsure, or nobody can say */
    size_t tally[OUTCOME_COUNT][FINDING_COUNT];
    size_t totals[OUTCOME_COUNT];
    enum outcome outcome;
};

/* Borrows from its arguments. With no figure to compare, the outcome is undecided. */
struct comparison comparison_make(struct suite *base, struct suite *next,
                                  const struct comparison_options *options);
void comparison_release(struct comparison *comparison);

/* Under `options->pairs`: whether more of them could still change the outcome. */
bool comparison_wants_more(const struct comparison *comparison);

#endif
