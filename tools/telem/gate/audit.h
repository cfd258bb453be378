/* Budgets and samples: holding the ones to the others, and drawing a first budget. */
#ifndef GATE_AUDIT_H
#define GATE_AUDIT_H

#include "gate/series.h"

struct audited {
    struct judged judged;
    struct ruling ruling;
    struct text note;
    size_t place; /* among the rows, before they are sorted */
};

struct audit {
    const struct suite *suite;
    const struct sample *incomplete;
    struct list rows; /* of struct audited, one for each rule and benchmark */
    size_t totals[OUTCOME_COUNT];
    size_t fewest_times; /* the fewest samples behind a rule on a time; 0 with no such rule */
    enum outcome outcome;
};

/* Fails if a limit's unit does not suit its metric. Release the audit either way. */
bool audit_make(struct audit *audit, const struct budget *budget, const struct suite *suite,
                bool allows_missing, telem_error *error);
void audit_release(struct audit *audit);

struct draft_rule {
    const char *benchmark;
    struct figure figure;
    enum dimension dimension;
    bool noisy; /* only a suggestion: one machine's times make a poor limit for another's */
    bool at_least;
    long double limit;
};

struct draft {
    struct list rules; /* release it with list_free_all() */
    bool is_suite;     /* a sample names its benchmark */
    size_t firm_count; /* not noisy */
};

/*
 * Counts that repeat are held where they are, those that vary get a tenth of room, and noisy
 * figures a factor of two. Borrows from the suite.
 */
struct draft draft_make(struct suite *suite);

#endif
