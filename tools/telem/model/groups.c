#include "model/groups.h"

#include "model/record.h"
#include "model/usual.h"

static enum group_kind kind_of(const struct position *position)
{
    const telem_process *process = position->process;

    if (process->failure.exception)
        return GROUP_FAILED;
    if (process->state == TELEM_STATE_DEAD)
        return GROUP_DEAD;
    if (process->state == TELEM_STATE_EXITED)
        return GROUP_EXITED;
    if (process->joined.stale)
        return GROUP_SILENT;
    if (position_is_still(position))
        return GROUP_STILL;
    return position->loops ? GROUP_LOOPING : GROUP_MOVING;
}

static int compare_failures(const telem_failure *left, const telem_failure *right)
{
    int order = compare_texts(left->exception, right->exception);

    if (!order)
        order = compare_texts(left->site, right->site);
    if (!order)
        order = compare_numbers(left->depth, right->depth);
    for (size_t depth = 0; !order && depth < left->depth; depth++)
        order = compare_texts(left->path[depth], right->path[depth]);
    return order;
}

static int compare_spans(const struct position *left, const struct position *right)
{
    int order = compare_numbers(left->depth, right->depth);

    for (size_t depth = 0; !order && depth < left->depth; depth++)
        order = compare_texts(position_name(left, depth), position_name(right, depth));
    return order ? order : compare_texts(position_site(left), position_site(right));
}

static int compare_places(const void *left_item, const void *right_item)
{
    const struct position *left = *(const struct position *const *)left_item;
    const struct position *right = *(const struct position *const *)right_item;
    enum group_kind kind = kind_of(left);

    if (kind != kind_of(right))
        return compare_numbers(kind, kind_of(right));
    if (kind == GROUP_FAILED)
        return compare_failures(&left->process->failure, &right->process->failure);
    return kind == GROUP_MOVING || kind == GROUP_SILENT ? 0 : compare_spans(left, right);
}

static bool comes_first(const struct position *one, const struct position *other)
{
    if (one->process->failure.exception)
        return one->process->failure.time_ns < other->process->failure.time_ns;
    if (position_waits_for_peers(one) != position_waits_for_peers(other))
        return position_waits_for_peers(other);
    return one->age_ns < other->age_ns;
}

static bool waited_for_peers(const struct position *position)
{
    const telem_failure *failure = &position->process->failure;

    if (failure->exception)
        return failure->depth > 0 && is_named_for_peers(failure->path[failure->depth - 1]);
    return position_waits_for_peers(position);
}

/*
 * A rank that waits for its peers is seldom the cause, even if it fails there: it does so when a
 * peer has gone or hung. Neither is one that the launcher has ended after another's failure.
 */
enum blame {
    SILENT,
    FAILED_FIRST,
    STOPPED_FIRST,
    ELSEWHERE,
    FAILED_FIRST_WAITING,
    WAITING,
    MOVING
};

static enum blame blame_of(const struct rank_group *group)
{
    if (group->kind == GROUP_SILENT)
        return SILENT;
    if (group->kind == GROUP_MOVING)
        return MOVING;
    if (group->has_first_failure)
        return group->waits_for_peers ? FAILED_FIRST_WAITING : FAILED_FIRST;
    if (group->kind == GROUP_FAILED)
        return WAITING;
    if (group->has_stopped_first)
        return STOPPED_FIRST;
    return group->waits_for_peers ? WAITING : ELSEWHERE;
}

/* Of two groups to blame alike, the smaller, or else the one that has stood for longer. */
static int by_blame(const void *left_item, const void *right_item)
{
    const struct rank_group *left = *(const struct rank_group *const *)left_item;
    const struct rank_group *right = *(const struct rank_group *const *)right_item;
    int order = compare_numbers(blame_of(left), blame_of(right));

    if (!order)
        order = compare_numbers(left->ranks.processes.count, right->ranks.processes.count);
    if (!order)
        order = compare_numbers(left->kind, right->kind);
    return order ? order : compare_numbers(right->first->age_ns, left->first->age_ns);
}

static void add_member(struct rank_group *group, const struct position *position)
{
    if (!group->first || comes_first(position, group->first))
        group->first = position;
    list_add(&group->ranks.processes, position->process);
}

static void mark_first_failure(const struct list *groups)
{
    struct rank_group *earliest = NULL;

    for (size_t i = 0; i < groups->count; i++) {
        struct rank_group *group = groups->at[i];

        if (group->kind == GROUP_FAILED &&
            (!earliest || comes_first(group->first, earliest->first)))
            earliest = group;
    }
    if (earliest)
        earliest->has_first_failure = true;
}

static bool has_died_at_work(const struct position *position)
{
    return kind_of(position) == GROUP_DEAD && !position_waits_for_peers(position);
}

static int by_last_record(const void *left_item, const void *right_item)
{
    const struct position *left = *(const struct position *const *)left_item;
    const struct position *right = *(const struct position *const *)right_item;

    return compare_numbers(left->process->last_record_ns, right->process->last_record_ns);
}

/*
 * A killed process does not record when it died. But of several that died at work, one stopped
 * first if the next got past its span, and all others still recorded when that span had outlasted
 * its longest. NULL if none did.
 */
static const struct position *find_stopped_first(struct list *positions)
{
    size_t suspect_count = 0;

    for (size_t i = 0; i < positions->count; i++)
        suspect_count += has_died_at_work(positions->at[i]);
    if (suspect_count < 2)
        return NULL;
    list_sort(positions, by_last_record);

    const struct position *first = positions->at[0];
    const struct position *next = positions->at[1];

    if (!has_died_at_work(first) || !first->span)
        return NULL;
    /* The clocks of two hosts may disagree. */
    if (compare_texts(first->process->host, next->process->host) != 0)
        return NULL;

    struct usual usual = usual_of(first->snapshot, first->span->name);
    if (usual_of(next->snapshot, first->span->name).count <= usual.count)
        return NULL;

    uint64_t due_ns = add_saturating(first->process->last_record_ns, usual.longest_ns);
    return known_or_zero(next->process->last_record_ns) > due_ns ? first : NULL;
}

static struct rank_group *start_group(struct list *groups, const struct position *position)
{
    struct rank_group *group = memory_zeroed(1, sizeof(*group));

    group->kind = kind_of(position);
    add_member(group, position);
    list_add(groups, group);
    return group;
}

struct list groups_of(struct list *positions, struct keyed *ranks_by_host)
{
    const struct position *stopped_first = find_stopped_first(positions);
    struct list groups = {0};
    struct rank_group *group = NULL;

    list_sort(positions, compare_places);
    for (size_t i = 0; i < positions->count; i++) {
        const struct position *position = positions->at[i];

        if (stopped_first && position == stopped_first)
            start_group(&groups, position)->has_stopped_first = true;
        else if (group && compare_places((void *)&group->first, (void *)&position) == 0)
            add_member(group, position);
        else
            group = start_group(&groups, position);
    }
    for (size_t i = 0; i < groups.count; i++) {
        group = groups.at[i];
        group->waits_for_peers = waited_for_peers(group->first);
        rank_set_finish(&group->ranks, ranks_by_host);
    }
    mark_first_failure(&groups);
    list_sort(&groups, by_blame);
    return groups;
}

void groups_free(struct list *groups)
{
    for (size_t i = 0; i < groups->count; i++)
        rank_set_free(&((struct rank_group *)groups->at[i])->ranks);
    list_free_all(groups);
}
