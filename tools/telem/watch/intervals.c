#include "watch/intervals.h"

#include "base/clock.h"

struct intervals intervals_of(telem_reader *reader)
{
    /* A past's gauges are mostly of members that ended in earlier intervals. */
    return (struct intervals){
        .follower = {.reader = reader,
                     .running_flags = TELEM_TAKE_NO_EVENTS | TELEM_TAKE_FOR_SUM,
                     .ended_flags = TELEM_TAKE_NO_EVENTS | TELEM_TAKE_FOR_SUM,
                     .past_flags = TELEM_TAKE_NO_GAUGES}};
}

static telem_snapshot *take_interval(struct intervals *intervals)
{
    const struct follower *follower = &intervals->follower;
    uint64_t missing = follower_missing(follower) + follower->vanished_count;
    struct list ran = {0};

    for (size_t i = 0; i < follower->count; i++) {
        if (member_ran_in_interval(follower->members[i]))
            list_add(&ran, follower->members[i]);
    }

    telem_snapshot *interval =
        members_figures((struct member *const *)ran.at, ran.count, MARK_INTERVAL, missing);
    if (intervals->by_rank)
        intervals->ranks = rank_intervals_take(follower, missing);
    free(ran.at);
    return interval;
}

/* What a host has done comes with its next copy. Until then it would seem to have done nothing. */
static bool awaits_renewal(const struct follower *follower)
{
    for (size_t i = 0; i < follower->count; i++) {
        const struct member *member = follower->members[i];
        const telem_snapshot *marked = member_life_at(member, MARK_INTERVAL);

        if (!marked || !member_runs(member) || !member->process->joined.renewal_ns)
            continue;
        if (telem_snapshot_process(marked, 0)->now_ns == member->process->now_ns)
            return true;
    }
    return false;
}

int intervals_cut(struct intervals *intervals, telem_snapshot **interval, telem_error *error)
{
    struct follower *follower = &intervals->follower;
    bool was_running = intervals->running;

    *interval = NULL;
    if (follower_read(follower, clock_now_ns()) != 0 || follower->unread_count > 0) {
        *error = follower->failure;
        return error->code;
    }
    if (awaits_renewal(follower))
        return 0;
    if (intervals->started)
        *interval = take_interval(intervals);
    follower_set_mark(follower, MARK_INTERVAL);
    intervals->started = true;
    intervals->running = telem_reader_is_running(follower->reader);
    intervals->whole = was_running && intervals->running;
    return 0;
}

struct verdicts intervals_verdicts(const struct intervals *intervals)
{
    const struct follower *follower = &intervals->follower;
    struct list lives = {0};

    for (size_t i = 0; i < follower->count; i++)
        list_add(&lives, follower->members[i]->life);

    struct verdicts verdicts =
        verdicts_of((const telem_snapshot *const *)lives.at, lives.count, NULL, NULL);
    /* They are over whole lives, and would be taken for the interval's. */
    verdicts_drop_spreads(&verdicts);
    free((void *)lives.at);
    return verdicts;
}

void intervals_release(struct intervals *intervals)
{
    follower_free(&intervals->follower);
}
