#include "model/dashboard/kept_sum.h"

#include "base/clock.h"

/* A sum is kept for so many times what it cost, if that is more than the time between reads. */
enum { REST_FACTOR = 400 };
#define LONGEST_NS (10 * NS_PER_SECOND)

static bool is_sum_of(const struct kept_sum *sum, struct member *const *members, size_t count)
{
    if (!sum->snapshot || sum->count != count)
        return false;
    for (size_t i = 0; i < count; i++)
        if (sum->members[i] != members[i])
            return false;
    return true;
}

const telem_snapshot *kept_sum_of(struct kept_sum *sum, const struct follower *follower,
                                  struct member *const *members, size_t count, uint64_t missing)
{
    if (is_sum_of(sum, members, count) && sum->own_missing == missing)
        return sum->snapshot;
    kept_sum_forget(sum);
    sum->members = memory_zeroed(count + 1, sizeof(void *));
    sum->count = count;
    for (size_t i = 0; i < count; i++)
        sum->members[i] = members[i];
    sum->read_ns = follower->read_ns;
    sum->changes = follower->changes;
    sum->missing = follower_missing(follower);
    sum->own_missing = missing;

    uint64_t used_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    sum->snapshot = members_figures(members, count, MARK_ZERO, missing);
    sum->cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns;
    return sum->snapshot;
}

void kept_sum_forget(struct kept_sum *sum)
{
    telem_snapshot_free(sum->snapshot);
    sum->snapshot = NULL;
    free((void *)sum->members);
    sum->members = NULL;
}

void kept_sum_forget_unless_dear(struct kept_sum *sum, const struct follower *follower)
{
    uint64_t age_ns = follower->read_ns - sum->read_ns;
    bool same_members = sum->changes == follower->changes;
    bool same_missing = sum->missing == follower_missing(follower);
    bool paid_off = age_ns >= REST_FACTOR * sum->cost_ns || age_ns >= LONGEST_NS;

    if (!same_members || !same_missing || paid_off)
        kept_sum_forget(sum);
}
