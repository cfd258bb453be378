/* A first budget, drawn from samples. */
#ifndef TELEM_GATE_DRAFT_H
#define TELEM_GATE_DRAFT_H

#include "gate/series.h"

struct draft_rule {
    struct figure figure;
    enum dimension dimension;
    bool noisy; /* only a suggestion: one machine's times make a poor limit for another's */
    bool at_least;
    long double limit; /* whole */
};

struct draft {
    struct draft_rule *rules;
    size_t count;
    size_t firm_count; /* not noisy */
};

/*
 * Counts that repeat are held where they are, those that vary get a tenth of room, and noisy
 * figures a factor of two. Borrows from the samples; release `rules` with free().
 */
struct draft draft_make(const struct samples *samples);

#endif
