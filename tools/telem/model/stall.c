#include "model/stall.h"

#include "model/record.h"
#include "model/usual.h"

/* What the running ranks have in common. */
struct standstill {
    uint64_t least_age_ns;
    uint64_t now_ns; /* the latest of their presents */
    bool is_overdue; /* all of them */
    bool all_wait_for_peers;
    bool any_in_span;
    bool any_in_repeated_span;
};

static void add_rank(struct standstill *all, const struct position *position)
{
    bool is_in_span = position_can_stall(position);
    const telem_process *process = position->process;
    uint64_t age_ns = position->age_ns;
    uint64_t limit_ns = position->limit_ns;

    /* One that has made no progress yet is starting up. */
    if (age_ns == TELEM_UNKNOWN) {
        age_ns = process->now_ns > process->start_ns ? process->now_ns - process->start_ns : 0;
        limit_ns = first_time_limit_ns();
    }
    if (age_ns < all->least_age_ns)
        all->least_age_ns = age_ns;
    if (process->now_ns > all->now_ns)
        all->now_ns = process->now_ns;
    all->is_overdue &= age_ns >= limit_ns && !position_awaits_work(position);
    all->all_wait_for_peers &= position_waits_for_peers(position);
    all->any_in_span |= is_in_span;
    all->any_in_repeated_span |= is_in_span && position->usual_ns != TELEM_UNKNOWN;
}

/* A launcher or an evaluator beside the ranks does none of their work. */
static bool helps_a_rank(const struct ranks *ranks, const struct position *helper)
{
    return !ranks->has_ranks || helper->process->rank != TELEM_UNKNOWN;
}

static struct standstill find_standstill(const struct ranks *ranks)
{
    struct standstill all = {TELEM_UNKNOWN, .is_overdue = true, .all_wait_for_peers = true};

    for (size_t i = 0; i < ranks->leaders.count; i++) {
        const struct position *leader = ranks->leaders.at[i];

        if (position_is_live(leader))
            add_rank(&all, leader);
        else
            all.all_wait_for_peers = false;
    }
    for (size_t i = 0; i < ranks->helpers.count; i++) {
        const struct position *helper = ranks->helpers.at[i];
        bool beats_now = helper->only_beats && !position_is_still(helper);

        if (helps_a_rank(ranks, helper) && position_is_live(helper) &&
            position_is_helping(helper) && !beats_now)
            add_rank(&all, helper);
    }
    return all;
}

/* The time since any helper last advanced, also one that is between spans or has ended since. */
static uint64_t helpers_age_ns(const struct ranks *ranks, const struct standstill *all)
{
    uint64_t least_ns = TELEM_UNKNOWN;

    for (size_t i = 0; i < ranks->helpers.count; i++) {
        const struct position *helper = ranks->helpers.at[i];
        uint64_t age_ns = helper->age_ns;

        if (!helps_a_rank(ranks, helper) || helper->process->joined.stale)
            continue;
        /* Only a span that is known to be short outweighs light work. */
        if (helper->only_beats && all->any_in_repeated_span)
            continue;
        /* An age stands still from an exit on, and a follower reads the dead only once. */
        if (helper->process->state != TELEM_STATE_RUNNING && all->now_ns > helper->process->now_ns)
            age_ns = add_saturating(age_ns, all->now_ns - helper->process->now_ns);
        if (age_ns < least_ns)
            least_ns = age_ns;
    }
    return least_ns;
}

uint64_t stall_duration_ns(const struct ranks *ranks)
{
    struct standstill all = find_standstill(ranks);

    if (!all.any_in_span || !all.is_overdue || helpers_age_ns(ranks, &all) < stall_after_ns())
        return 0;
    /* They wait for ranks that cannot be seen, and that may be in any span. */
    if (ranks->unseen_count && all.all_wait_for_peers && all.least_age_ns < first_time_limit_ns())
        return 0;
    return all.least_age_ns;
}

bool stall_is_idle(const struct ranks *ranks)
{
    struct standstill all = find_standstill(ranks);
    bool has_advanced = false;

    for (size_t i = 0; i < ranks->leaders.count; i++) {
        const struct position *leader = ranks->leaders.at[i];

        has_advanced |= position_is_live(leader) && leader->age_ns != TELEM_UNKNOWN;
    }
    return has_advanced && !all.any_in_span && all.least_age_ns >= still_after_ns() &&
           helpers_age_ns(ranks, &all) >= still_after_ns();
}
