#include "model/dashboard/histories.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "model/record.h"

/* A sum's history gets as much room as that of so many processes. */
enum { SUM_SHARES = 16 };

/* A member's attachment. */
struct own_history {
    struct history history;
    struct activity activity;
    struct key_order order;
};

static void release_own_history(void *attachment)
{
    struct own_history *own = attachment;

    history_free(&own->history);
    free(own->order.items);
    free(own);
}

static const struct own_history *own_history_of(const struct member *member)
{
    static const struct own_history none;

    return member->attachment ? member->attachment : &none;
}

const struct history *member_history(const struct member *member)
{
    return &own_history_of(member)->history;
}

struct activity member_activity(const struct member *member)
{
    return own_history_of(member)->activity;
}

static bool has_moved_a_gauge(const struct member *member)
{
    const telem_snapshot *before = member_life_at(member, MARK_INTERVAL);
    const telem_metric *metric;

    for (size_t i = 0; (metric = telem_snapshot_metric(member->life, i)); i++) {
        if (metric->kind > TELEM_KIND_GAUGE)
            break;
        if (metric->kind != TELEM_KIND_GAUGE)
            continue;

        const telem_metric *earlier = before ? telem_snapshot_lookup(before, metric) : NULL;
        bool both_unset = earlier && isnan(earlier->level) && isnan(metric->level);
        if (!earlier || (earlier->level != metric->level && !both_unset))
            return true;
    }
    return false;
}

static bool has_recorded(const struct member *member, const struct period *gain)
{
    for (size_t i = 0; i < gain->count; i++)
        if (gain->entries[i].count > 0)
            return true;
    return has_moved_a_gauge(member);
}

static void note_activity(struct activity *activity, const struct member *member,
                          const struct period *gain)
{
    const telem_process *process = member->process;
    uint64_t last_record_ns = known_or_zero(process->last_record_ns);

    if (activity->latest_ns == 0) {
        bool young = process->now_ns - process->start_ns < NS_PER_SECOND;

        *activity = (struct activity){young ? process->start_ns : 0, process->now_ns};
    } else if (has_recorded(member, gain)) {
        const telem_snapshot *before = member_life_at(member, MARK_INTERVAL);

        /* By the process's own times, which in a saved copy are behind ours. */
        activity->earliest_ns =
            before ? telem_snapshot_process(before, 0)->now_ns : process->start_ns;
        activity->latest_ns = process->now_ns;
    }
    if (activity->earliest_ns < last_record_ns)
        activity->earliest_ns = last_record_ns;
    if (activity->latest_ns < activity->earliest_ns)
        activity->latest_ns = activity->earliest_ns;
}

struct group *histories_group(const struct histories *histories, const char *name)
{
    for (size_t i = 0; name && i < histories->group_count; i++)
        if (strcmp(histories->groups[i].name, name) == 0)
            return &histories->groups[i];
    return NULL;
}

static struct group *group_of(struct histories *histories, const struct member *member)
{
    struct group *group = histories_group(histories, member->group);

    if (group)
        return group;
    histories->groups =
        memory_resize(histories->groups, histories->group_count + 1, sizeof(*group));
    group = &histories->groups[histories->group_count++];
    *group = (struct group){.name = memory_copy_string(member->group)};
    histories->missing = TELEM_UNKNOWN;
    return group;
}

static struct period gain_of(struct member *member, struct key_order *order)
{
    telem_snapshot *figures = members_figures(&member, 1, MARK_INTERVAL, 0);
    struct period gain = period_of(figures, order);

    telem_snapshot_free(figures);
    /* Those of a past were set long ago. */
    if (member_is_past(member))
        period_drop_gauges(&gain);
    return gain;
}

/* The period that is being added. The first starts at 0, and only sets the marks. */
struct moments {
    uint64_t start_ns;
    uint64_t end_ns;
};

/* Adds what the member has gained to its history, unless that has been done. */
static void record_member(void *new_period, struct member *member)
{
    const struct moments *moments = new_period;

    if (!member->attachment)
        member->attachment = memory_zeroed(1, sizeof(struct own_history));

    struct own_history *own = member->attachment;
    struct history *history = &own->history;
    bool read_since_mark = member_life_at(member, MARK_INTERVAL) != member->life;
    if (moments->start_ns && read_since_mark) {
        struct period gain = gain_of(member, &own->order);

        /* After a read that failed, the period is longer. */
        gain.start_ns = history->count ? history_newest(history)->end_ns : moments->start_ns;
        gain.end_ns = moments->end_ns;
        note_activity(&own->activity, member, &gain);
        history_add(history, gain);
        member_set_mark(member, MARK_INTERVAL);
    } else if (own->activity.latest_ns == 0) {
        note_activity(&own->activity, member, NULL);
    }
}

/* Adds the sum of the periods in `gains` to the history, and empties the list. */
static void record_sum(struct history *history, struct list *gains, uint64_t start_ns,
                       uint64_t end_ns)
{
    struct period sum =
        period_join((const struct period *const *)gains->at, gains->count, JOIN_BESIDE);

    sum.start_ns = start_ns;
    sum.end_ns = end_ns;
    history_add(history, sum);
    free(gains->at);
    *gains = (struct list){0};
}

static void record_sums(struct histories *histories, uint64_t start_ns, uint64_t end_ns)
{
    struct list gains = {0};

    for (size_t i = 0; i < histories->group_count; i++) {
        struct group *group = &histories->groups[i];

        record_sum(&group->history, &group->gains, start_ns, end_ns);
        list_add(&gains, history_newest(&group->history));
    }
    record_sum(&histories->all, &gains, start_ns, end_ns);
}

static void free_group(struct group *group)
{
    history_free(&group->history);
    free(group->name);
}

static void forget_empty_groups(struct histories *histories)
{
    size_t kept = 0;

    for (size_t i = 0; i < histories->group_count; i++) {
        if (histories->groups[i].member_count > 0)
            histories->groups[kept++] = histories->groups[i];
        else
            free_group(&histories->groups[i]);
    }
    histories->group_count = kept;
}

static size_t shares_of(const struct group *group)
{
    return group->member_count < SUM_SHARES ? group->member_count : SUM_SHARES;
}

static void bound_histories(struct histories *histories, const struct follower *follower)
{
    uint64_t now_ns = follower->read_ns;
    uint64_t oldest_ns = now_ns > histories->keep_ns ? now_ns - histories->keep_ns : 0;
    size_t shares = SUM_SHARES + follower->count;

    for (size_t i = 0; i < histories->group_count; i++)
        shares += shares_of(&histories->groups[i]);

    size_t share_bytes = histories->most_bytes / shares;
    history_bound(&histories->all, oldest_ns, SUM_SHARES * share_bytes);
    for (size_t i = 0; i < histories->group_count; i++) {
        struct group *group = &histories->groups[i];

        history_bound(&group->history, oldest_ns, shares_of(group) * share_bytes);
    }
    for (size_t i = 0; i < follower->count; i++) {
        struct member *member = follower->members[i];
        struct own_history *own = member->attachment;

        /* A past is never shown by itself. */
        if (member_is_past(member))
            history_free(&own->history);
        else
            history_bound(&own->history, oldest_ns, share_bytes);
    }
}

/* The follower's reader has one count for all its jobs, so each is asked for its own. */
static uint64_t dropped_from(const struct group *group)
{
    if (strncmp(group->name, "job:", strlen("job:")) != 0)
        return 0;

    telem_reader *reader = telem_reader_attach(NULL, group->name, TELEM_ATTACH_EMPTY, NULL);
    uint64_t count = reader ? telem_reader_dropped_processes(reader) : 0;

    telem_reader_close(reader);
    return count;
}

static void share_out_missing(struct histories *histories, const struct follower *follower)
{
    uint64_t missing = follower_missing(follower);

    if (missing == histories->missing)
        return;
    histories->missing = missing;
    for (size_t i = 0; i < histories->group_count; i++) {
        struct group *group = &histories->groups[i];

        if (missing == 0 || histories->group_count == 1 || follower_reads_copies(follower))
            group->missing = missing;
        else
            group->missing = dropped_from(group) + follower->unread_count;
    }
}

int histories_record(struct histories *histories, struct follower *follower, uint64_t now_ns)
{
    struct moments moments = {histories->recorded_ns, now_ns};

    follower->release_attachment = release_own_history;

    int status =
        follower_read_with(follower, now_ns, (struct follower_visitor){record_member, &moments});
    for (size_t i = 0; i < histories->group_count; i++)
        histories->groups[i].member_count = 0;
    for (size_t i = 0; i < follower->count; i++) {
        struct member *member = follower->members[i];
        struct group *group = group_of(histories, member);

        record_member(&moments, member);
        group->member_count++;

        const struct period *newest = history_newest(member_history(member));
        if (newest && newest->end_ns == now_ns)
            list_add(&group->gains, newest);
    }
    forget_empty_groups(histories);
    share_out_missing(histories, follower);
    histories->has_moved |= telem_reader_is_running(follower->reader);
    if (moments.start_ns)
        record_sums(histories, moments.start_ns, now_ns);
    bound_histories(histories, follower);
    follower_set_mark(follower, MARK_INTERVAL);
    histories->recorded_ns = now_ns;
    return status;
}

static struct member *copy_member(const struct member *member)
{
    struct member *copy = member_copy(member);
    struct own_history *own = memory_zeroed(1, sizeof(*own));

    own->history = history_copy(member_history(member));
    own->activity = member_activity(member);
    copy->attachment = own;
    return copy;
}

void histories_copy(struct histories *copy, struct follower *follower_copy,
                    const struct histories *histories, const struct follower *follower)
{
    *copy = *histories;
    copy->all = history_copy(&histories->all);
    copy->groups = memory_zeroed(histories->group_count + 1, sizeof(struct group));
    for (size_t i = 0; i < histories->group_count; i++) {
        copy->groups[i] = histories->groups[i];
        copy->groups[i].name = memory_copy_string(histories->groups[i].name);
        copy->groups[i].history = history_copy(&histories->groups[i].history);
    }
    *follower_copy = *follower;
    follower_copy->members = memory_zeroed(follower->count + 1, sizeof(void *));
    for (size_t i = 0; i < follower->count; i++)
        follower_copy->members[i] = copy_member(follower->members[i]);
}

void histories_free(struct histories *histories)
{
    for (size_t i = 0; i < histories->group_count; i++)
        free_group(&histories->groups[i]);
    free(histories->groups);
    history_free(&histories->all);
}
