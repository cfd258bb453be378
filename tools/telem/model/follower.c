#include "model/follower.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/keyed.h"
#include "base/memory.h"
#include "model/folds.h"
#include "model/processes.h"
#include "model/record.h"

/* A death is kept in sight for at least this long. */
#define DEATH_NS (300 * NS_PER_SECOND)

/* The last figures of a process are asked for again if it turns out to have ended meanwhile. */
static telem_snapshot *take_life(struct follower *follower, size_t index,
                                 const telem_snapshot *earlier)
{
    telem_reader *reader = follower->reader;

    if (telem_reader_process(reader, index)->state == TELEM_STATE_RUNNING) {
        telem_snapshot *life = telem_snapshot_take_again(
            reader, index, earlier, follower->running_flags, &follower->failure);

        if (!life || telem_snapshot_process(life, 0)->state == TELEM_STATE_RUNNING)
            return life;
        telem_snapshot_free(life);
    }

    unsigned flags = follower->ended_flags;
    if (telem_reader_process(reader, index)->folded)
        flags |= follower->past_flags;
    return telem_snapshot_take_process(reader, index, NULL, flags, &follower->failure);
}

static struct member *add_member(struct follower *follower)
{
    struct member *member = memory_zeroed(1, sizeof(*member));

    follower->members =
        memory_reserve(follower->members, &follower->capacity, follower->count + 1, sizeof(void *));
    follower->members[follower->count++] = member;
    follower->changes++;
    return member;
}

/* What an ended process says of the rest of its job changes as other hosts' copies come. */
static bool may_have_changed(const struct member *member, const telem_process *now)
{
    const telem_joined *before = &member->process->joined;

    /* If its newest copy is removed, an older one may take its place. */
    if (now->joined.source && now->now_ns < member->process->now_ns)
        return false;
    return member_runs(member) || now->joined.missing_ranks != before->missing_ranks ||
           now->joined.stale != before->stale || now->joined.run != before->run;
}

/* Reads the reader's process number `index`, unless nothing can have changed. */
static void read_process(struct follower *follower, size_t index, struct member *member,
                         struct folds *folds)
{
    const telem_process *process = telem_reader_process(follower->reader, index);
    uint64_t known_folded = member ? member->process->folded : 0;
    /* It has fewer if an older copy has taken the place of one that was removed. */
    uint64_t newly_folded = process->folded > known_folded ? process->folded - known_folded : 0;

    if (member)
        member->listed = true;
    if (member && newly_folded == 0 && !may_have_changed(member, process))
        return;

    telem_snapshot *life = take_life(follower, index, member ? member->life : NULL);
    if (!life) {
        follower->unread_count++;
    } else if (member) {
        member_set_life(member, life, follower->read_ns);
        follower->changes += !member_runs(member);
    } else {
        member = add_member(follower);
        member->listed = true;
        member->is_new = true;
        member_set_life(member, life, follower->read_ns);
    }
    if (newly_folded > 0)
        folds_add(folds, process, life ? member : NULL, newly_folded);
}

static void read_processes(struct follower *follower, struct folds *folds,
                           struct follower_visitor visitor)
{
    struct keyed by_id = {.expected = follower->count};
    const telem_process *process;

    for (size_t i = 0; i < follower->count; i++) {
        struct member *member = follower->members[i];

        member->was_listed = member->listed || member->awaits_past;
        member->listed = false;
        keyed_text(&by_id, member->process->id);
        *(struct member **)keyed_get(&by_id, sizeof(void *), NULL) = member;
    }
    for (size_t i = 0; (process = telem_reader_process(follower->reader, i)); i++) {
        keyed_text(&by_id, process->id);
        struct member **known = keyed_find(&by_id);
        struct member *member = known ? *known : NULL;

        read_process(follower, i, member, folds);
        if (member && member_runs(member) && visitor.visit)
            visitor.visit(visitor.context, member);
        if (!process->folded && process->start_ns > follower->newest_start_ns)
            follower->newest_start_ns = process->start_ns;
    }
    keyed_free(&by_id, NULL);
}

static void free_member(struct follower *follower, struct member *member)
{
    follower->changes++;
    if (member->attachment)
        follower->release_attachment(member->attachment);
    member_free(member);
}

/* A folded member is replaced by its past, as soon as that has been read. */
static void move_folded(struct follower *follower, struct folds *folds)
{
    size_t kept = 0;

    folds_trace(folds, follower->members, follower->count);
    for (size_t i = 0; i < follower->count; i++) {
        struct member *member = follower->members[i];

        if (member->went_into) {
            member_hand_marks_to(member, member->went_into);
            free_member(follower, member);
        } else {
            follower->members[kept++] = member;
        }
    }
    follower->count = kept;
    folds_finish(folds);
}

static void mark_new_members(struct follower *follower)
{
    for (size_t i = 0; i < follower->count; i++) {
        struct member *member = follower->members[i];

        for (enum mark mark = 0; member->is_new && mark < MARK_COUNT; mark++)
            member_join(member, mark, follower->mark_ns[mark]);
        member->is_new = false;
    }
}

/* The latest to be alive first. */
static int compare_in_groups(const void *left_item, const void *right_item)
{
    const struct member *left = *(struct member *const *)left_item;
    const struct member *right = *(struct member *const *)right_item;
    int order = strcmp(left->group, right->group);

    return order ? order : compare_numbers(right->alive_ns, left->alive_ns);
}

/*
 * A run is the processes of one group whose lives overlap, directly or through others. A past links
 * none, since it may hold members of many runs. This is asked of a group's members in turn, from
 * the latest to be alive, and moves `*run_start_ns` back.
 */
static bool ended_before_run(const struct member *member, uint64_t *run_start_ns)
{
    if (!member_runs(member) && member->alive_ns < *run_start_ns)
        return true;
    if (!member_is_past(member) && (!*run_start_ns || member->process->start_ns < *run_start_ns))
        *run_start_ns = member->process->start_ns;
    return false;
}

static bool was_restarted(const struct follower *follower, const struct member *ended)
{
    for (size_t i = 0; i < follower->count; i++)
        if (member_is_restart_of(follower->members[i], ended))
            return true;
    return false;
}

/* A program that has nothing to do with it must not hide a job that has just been killed. */
static bool has_fresh_death(const struct follower *follower, struct member *const *group,
                            size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct member *member = group[i];
        bool failed =
            member_state(member) == TELEM_STATE_DEAD || member->process->failure.exception;

        if (failed && member->of_ended_run && !member->is_superseded)
            return member->alive_ns + DEATH_NS > follower->present_ns &&
                   !was_restarted(follower, member);
    }
    return false;
}

static void find_dismissed(struct member **group, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct member *worker = group[i];

        if (worker->process->state != TELEM_STATE_DEAD)
            continue;
        for (size_t k = 0; k < count && !worker->is_dismissed; k++)
            worker->is_dismissed = process_has_dismissed(group[k]->process, worker->process);
    }
}

static bool has_a_rank_come_back(struct member *const *group, size_t count)
{
    struct keyed present = {0};
    bool has_come_back = false;

    /* Those that are superseded come last. */
    for (size_t i = 0; i < count && !has_come_back; i++) {
        if (group[i]->process->rank == TELEM_UNKNOWN || member_is_past(group[i]))
            continue;
        keyed_number(&present, group[i]->process->rank);
        if (group[i]->is_superseded)
            has_come_back = keyed_find(&present) != NULL;
        else
            keyed_get(&present, 1, NULL);
    }
    keyed_free(&present, NULL);
    return has_come_back;
}

/* A rank can die before the next has started, and they are still of one run. */
static void join_ranks_of_one_run(struct member **group, size_t count)
{
    if (has_a_rank_come_back(group, count))
        return;
    for (size_t i = 0; i < count; i++) {
        if (group[i]->process->rank == TELEM_UNKNOWN || member_is_past(group[i]))
            continue;
        group[i]->is_superseded = false;
        group[i]->of_ended_run = group[0]->of_ended_run;
    }
}

static void find_ended_runs_of(const struct follower *follower, struct member **group, size_t count)
{
    uint64_t any_start_ns = follower->newest_start_ns;
    uint64_t own_start_ns = 0;

    for (size_t i = 0; i < count; i++) {
        group[i]->of_ended_run = ended_before_run(group[i], &any_start_ns);
        group[i]->is_superseded = ended_before_run(group[i], &own_start_ns);
    }
    join_ranks_of_one_run(group, count);
    if (!has_fresh_death(follower, group, count))
        return;
    for (size_t i = 0; i < count; i++)
        group[i]->of_ended_run = group[i]->is_superseded;
}

static void find_ended_runs(struct follower *follower)
{
    struct member **members = follower->members;
    size_t first = 0;

    qsort(members, follower->count, sizeof(void *), compare_in_groups);
    for (size_t end = 1; end <= follower->count; end++) {
        if (end < follower->count && strcmp(members[end]->group, members[first]->group) == 0)
            continue;
        find_dismissed(&members[first], end - first);
        find_ended_runs_of(follower, &members[first], end - first);
        first = end;
    }
}

static int compare_ages(const void *left, const void *right)
{
    return member_compare(*(struct member *const *)left, *(struct member *const *)right);
}

/* For an ended member that the reader no longer lists, with so many newer ones like it. */
static bool lingers(const struct follower *follower, const struct member *member, size_t newer)
{
    bool died = member->process->state == TELEM_STATE_DEAD && !member->of_ended_run;
    uint64_t keep_ns = died && follower->keep_ns < DEATH_NS ? DEATH_NS : follower->keep_ns;

    if (follower->mark_ns[MARK_INTERVAL] && member_ran_in_interval(member))
        return true;
    if (follower->keep_ns == 0 || newer >= FOLLOWER_MOST_GONE)
        return false;
    return follower->read_ns - member->seen_ns < keep_ns;
}

static void forget_gone(struct follower *follower)
{
    size_t gone = 0;
    size_t kept = 0;

    for (size_t i = 0; i < follower->count; i++) {
        struct member *member = follower->members[i];
        bool stays = false;

        if (member->listed || member->awaits_past)
            stays = true;
        else if (member_runs(member))
            follower->vanished_count++;
        else
            stays = lingers(follower, member, gone++);
        if (stays)
            follower->members[kept++] = member;
        else
            free_member(follower, member);
    }
    follower->count = kept;
}

int follower_read_with(struct follower *follower, uint64_t now_ns, struct follower_visitor visitor)
{
    struct folds folds = {0};

    follower->read_ns = now_ns;
    follower->unread_count = 0;
    follower->failure.code = 0;

    int status = telem_reader_refresh(follower->reader, &follower->failure);
    read_processes(follower, &folds, visitor);
    move_folded(follower, &folds);
    mark_new_members(follower);
    follower->present_ns = telem_reader_now_ns(follower->reader);
    if (follower->count > 0) {
        find_ended_runs(follower);
        qsort(follower->members, follower->count, sizeof(void *), compare_ages);
        forget_gone(follower);
    }
    return status;
}

int follower_read(struct follower *follower, uint64_t now_ns)
{
    return follower_read_with(follower, now_ns, (struct follower_visitor){0});
}

void follower_set_mark(struct follower *follower, enum mark mark)
{
    follower->mark_ns[mark] = follower->read_ns;
    for (size_t i = 0; i < follower->count; i++)
        member_set_mark(follower->members[i], mark);
    if (mark == MARK_INTERVAL)
        follower->vanished_count = 0;
}

void follower_clear_zero(struct follower *follower)
{
    follower->mark_ns[MARK_ZERO] = 0;
    for (size_t i = 0; i < follower->count; i++)
        member_clear_mark(follower->members[i], MARK_ZERO);
}

uint64_t follower_missing(const struct follower *follower)
{
    return telem_reader_dropped_processes(follower->reader) + follower->unread_count;
}

bool follower_reads_copies(const struct follower *follower)
{
    return follower->count > 0 && follower->members[0]->process->saved;
}

struct member *follower_member(const struct follower *follower, const char *id)
{
    for (size_t i = 0; id && i < follower->count; i++) {
        struct member *member = follower->members[i];

        if (!member_is_past(member) && strcmp(member->process->id, id) == 0)
            return member;
    }
    return NULL;
}

void follower_free(struct follower *follower)
{
    for (size_t i = 0; i < follower->count; i++)
        free_member(follower, follower->members[i]);
    free(follower->members);
    telem_reader_close(follower->reader);
}
