#include "watch/rule_state.h"

#include "base/clock.h"

/* Whether it is lower for a program that runs for only a part of the interval. */
static bool needs_whole_interval(const struct figure *figure, struct sample *interval)
{
    if (figure->kind != FIGURE_VALUE)
        return figure->kind == FIGURE_COUNT || figure->kind == FIGURE_TOTAL ||
               figure->kind == FIGURE_OPEN_COUNT;

    const telem_metric *metric = measure(figure, interval).metric;

    return metric && metric->kind == TELEM_KIND_COUNTER;
}

static bool has_partial_rank(const struct sample *interval)
{
    for (size_t i = 0; i < interval->ranks.count; i++)
        if (interval->ranks.at[i].is_partial)
            return true;
    return false;
}

/* A program or rank that starts or ends within an interval has had less time than the others. */
static bool may_be_broken_by_a_part(const struct ruling *ruling, struct sample *interval,
                                    bool whole)
{
    const struct rule *rule = ruling->rule;
    bool is_too_low = ruling->measured <= rule->limit.value && rule->accepts != ACCEPT_LESS;

    if (!needs_whole_interval(&rule->terms[0], interval))
        return false;
    if (rule->term_count == 2)
        return rule_is_by_rank(rule) && !rule->divides_in_rank && has_partial_rank(interval);
    if (!is_too_low)
        return false;
    if (ruling->rank)
        return !whole || ruling->rank->is_partial;
    return !whole || (rule_is_by_rank(rule) && has_partial_rank(interval));
}

static enum outcome outcome_now(const struct rule_state *state, struct sample *interval, bool whole)
{
    const struct ruling *ruling = &state->ruling;

    /* Whoever broke the rule has gone, and a restart is to be judged afresh. */
    if (ruling->cause == RULING_MISSING ||
        (!telem_snapshot_process(interval->snapshot, 0) && !sample_is_incomplete(interval)))
        return OUTCOME_PASS;
    /* Between two slow steps p99(step) has no value, and nothing has cleared. */
    if (ruling->cause == RULING_NO_VALUE ||
        (ruling->cause == RULING_BROKEN && may_be_broken_by_a_part(ruling, interval, whole)))
        return state->outcome;
    return ruling->outcome;
}

bool rule_state_update(struct rule_state *state, const struct rule *rule, struct sample *interval,
                       bool whole, char cause[CAUSE_SIZE])
{
    if (!ruling_make(&state->ruling, rule, interval, 1, cause))
        return false;

    enum outcome before = state->outcome;

    state->outcome = outcome_now(state, interval, whole);
    state->change = CHANGE_NONE;
    if (state->outcome == before) {
        if (state->ruling.cause == RULING_MISSING && whole && !state->has_waited &&
            telem_snapshot_process(interval->snapshot, 0)) {
            state->change = CHANGE_WAITING;
            state->has_waited = true;
        }
    } else if (state->outcome == OUTCOME_FAIL) {
        state->change = CHANGE_BREACH;
        state->breach_ns = clock_now_ns();
    } else if (state->outcome == OUTCOME_UNDECIDED) {
        state->change = CHANGE_UNDECIDED;
    } else {
        state->change = before == OUTCOME_FAIL ? CHANGE_CLEARED : CHANGE_HOLDS;
    }
    return true;
}
