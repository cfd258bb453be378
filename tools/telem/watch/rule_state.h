/* A rule's outcome over the intervals, so that only its changes are reported. */
#ifndef WATCH_RULE_STATE_H
#define WATCH_RULE_STATE_H

#include "model/rules/ruling.h"

enum change {
    CHANGE_NONE,
    CHANGE_BREACH,
    CHANGE_CLEARED,
    CHANGE_UNDECIDED,
    CHANGE_HOLDS,   /* after it was undecided */
    CHANGE_WAITING, /* no process has what it names; only the first time */
};

/* Starts as {0}: the rule holds. */
struct rule_state {
    enum outcome outcome;
    uint64_t breach_ns; /* when the last breach was seen */
    bool has_waited;

    /* Of the last interval; the ruling borrows from its sample. */
    enum change change;
    struct ruling ruling;
};

/*
 * Judges one more interval, which is `whole` if the target ran throughout. Fails if the limit's
 * unit does not suit the metric.
 */
bool rule_state_update(struct rule_state *state, const struct rule *rule, struct sample *interval,
                       bool whole, char cause[CAUSE_SIZE]);

#endif
