#include "watch/rank_intervals.h"

#include "model/record.h"

/* Within a rank, the latest to be alive comes first. */
static int by_rank(const void *left_item, const void *right_item)
{
    const struct member *left = *(struct member *const *)left_item;
    const struct member *right = *(struct member *const *)right_item;
    int order = compare_numbers(left->process->rank, right->process->rank);

    return order ? order : compare_numbers(right->alive_ns, left->alive_ns);
}

/* A host's copy that has not been renewed in time says nothing of the interval. */
static bool was_seen_throughout(const struct member *member)
{
    const telem_snapshot *before = member_life_at(member, MARK_INTERVAL);

    if (!member_runs(member) || !before)
        return false;
    return member->process->now_ns > telem_snapshot_process(before, 0)->now_ns;
}

static bool was_killed(const struct member *member)
{
    return member->process->state == TELEM_STATE_DEAD && !member->of_ended_run &&
           !member_is_past(member);
}

static void add_rank(struct rank_samples *ranks, struct member *const *members, size_t count,
                     uint64_t missing, bool a_rank_runs)
{
    bool is_left_behind = a_rank_runs && was_killed(members[0]);
    bool is_whole = is_left_behind;
    struct list counted = {0};

    for (size_t i = 0; i < count; i++) {
        if (member_ran_in_interval(members[i]))
            list_add(&counted, members[i]);
        is_whole |= was_seen_throughout(members[i]);
    }
    if (counted.count == 0 && is_left_behind)
        list_add(&counted, members[0]);
    if (counted.count > 0) {
        telem_snapshot *figures = members_figures((struct member *const *)counted.at, counted.count,
                                                  MARK_INTERVAL, missing);

        rank_samples_add(ranks, members[0]->process->rank, figures)->is_partial = !is_whole;
    }
    free(counted.at);
}

struct rank_samples rank_intervals_take(const struct follower *follower, uint64_t missing)
{
    struct rank_samples ranks = {0};
    struct list ranked = {0};
    bool a_rank_runs = false;

    for (size_t i = 0; i < follower->count; i++) {
        if (follower->members[i]->process->rank == TELEM_UNKNOWN)
            continue;
        list_add(&ranked, follower->members[i]);
        a_rank_runs |= member_runs(follower->members[i]);
    }
    list_sort(&ranked, by_rank);

    struct member *const *members = (struct member *const *)ranked.at;
    size_t first = 0;

    for (size_t end = 1; end <= ranked.count; end++) {
        if (end < ranked.count && members[end]->process->rank == members[first]->process->rank)
            continue;
        add_rank(&ranks, members + first, end - first, missing, a_rank_runs);
        first = end;
    }
    free(ranked.at);
    return ranks;
}
