/*
 * position.c finds where each process stands, ranks.c who stands for each rank, and stall.c whether
 * that is a stall. This file asks them about each job, and chooses whom its verdict speaks of.
 */
#include "model/verdict.h"

#include <fnmatch.h>

#include "model/member.h"
#include "model/processes.h"
#include "model/record.h"
#include "model/stall.h"
#include "model/usual.h"

/* A start-up or two checkpoints make no rank a slow one. */
enum { LEAST_SLOW_SAMPLES = 5 };

/* Outside any span, a death may be an _exit() that the program meant. */
static bool has_failed(const struct position *position)
{
    const telem_process *process = position->process;

    return process->failure.exception || (process->state == TELEM_STATE_DEAD && position->span);
}

static bool stands_in_span(const struct position *position)
{
    return position->span && position_is_live(position) && position_is_still(position);
}

static bool loops(const struct position *position)
{
    return position->loops && position_is_live(position);
}

static bool is_silent(const struct position *position)
{
    return position->process->state == TELEM_STATE_RUNNING && !position_is_live(position);
}

static bool runs(const struct position *position)
{
    return position->process->state == TELEM_STATE_RUNNING;
}

static bool helps_and_stands(const struct position *position)
{
    return position_is_helping(position) && stands_in_span(position);
}

static bool any(const struct list *positions, bool (*holds)(const struct position *))
{
    for (size_t i = 0; i < positions->count; i++)
        if (holds(positions->at[i]))
            return true;
    return false;
}

static enum job_finding find(const struct ranks *ranks, uint64_t stalled_ns)
{
    if (any(&ranks->leaders, has_failed))
        return JOB_FAILED;
    if (stalled_ns)
        return JOB_STALLED;
    if (any(&ranks->leaders, is_silent) || (!ranks->has_ranks && any(&ranks->helpers, is_silent)))
        return JOB_SILENT;
    if (any(&ranks->leaders, stands_in_span) || any(&ranks->leaders, loops))
        return JOB_STANDS;
    if (!ranks->has_ranks && any(&ranks->helpers, helps_and_stands))
        return JOB_STANDS;
    return stall_is_idle(ranks) ? JOB_IDLE : JOB_ADVANCES;
}

/* Whether the helper ended badly at about the time at which the leader stopped, or since. */
static bool ended_with(const struct position *helper, const struct position *leader)
{
    uint64_t progress_ns = leader->process->now_ns - known_or_zero(leader->age_ns);
    uint64_t ended_ns = process_alive_ns(helper->process);

    return has_failed(helper) && add_saturating(ended_ns, stall_after_ns()) >= progress_ns;
}

/* A pool ends all its workers at once. It waits for ever for the task of one that was killed. */
static bool was_outlived(const struct position *worker, const struct list *idle_workers)
{
    for (size_t i = 0; has_failed(worker) && i < idle_workers->count; i++) {
        const telem_process *other = idle_workers->at[i];

        if (other->start_ns < process_alive_ns(worker->process) &&
            known_or_zero(other->last_record_ns) > worker->process->start_ns)
            return true;
    }
    return false;
}

static void add_idle_workers(struct list *processes, const struct list *positions)
{
    for (size_t i = 0; i < positions->count; i++) {
        const struct position *position = positions->at[i];

        if (runs(position) && position->process->forked && position_is_still(position))
            list_add(processes, position->process);
    }
}

static bool explains(const struct position *helper, const struct position *leader,
                     enum job_finding finding, const struct list *idle_workers)
{
    if (finding == JOB_IDLE)
        return was_outlived(helper, idle_workers);
    if (finding == JOB_STANDS)
        return ended_with(helper, leader) && was_outlived(helper, idle_workers);
    return finding <= JOB_STALLED && ended_with(helper, leader);
}

/* Without ranks, nothing tells a helper from a peer. */
static void add_peers(struct list *told, const struct ranks *ranks,
                      const struct job_verdict *verdict)
{
    const struct position *leader = ranks->leaders.count ? ranks->leaders.at[0] : NULL;
    struct list idle_workers = {0};

    add_idle_workers(&idle_workers, &ranks->leaders);
    add_idle_workers(&idle_workers, &ranks->helpers);
    for (size_t i = 0; i < ranks->helpers.count; i++) {
        const struct position *helper = ranks->helpers.at[i];
        bool has_ended_too = leader && explains(helper, leader, verdict->finding, &idle_workers);

        if (has_ended_too || helps_and_stands(helper) || is_silent(helper))
            list_add(told, helper);
    }
    free((void *)idle_workers.at);
}

static void find_groups(struct job_verdict *verdict, struct ranks *ranks)
{
    struct list told = {0};

    for (size_t i = 0; i < ranks->leaders.count; i++)
        list_add(&told, ranks->leaders.at[i]);
    if (!ranks->has_ranks)
        add_peers(&told, ranks, verdict);
    verdict->groups = groups_of(&told, &ranks->ranks_by_host);
    free((void *)told.at);
}

/* Of the helpers of the first group's ranks: one that has failed, or else has stood for longest. */
static const struct position *find_worker(const struct ranks *ranks, const struct rank_group *group)
{
    const struct position *found = NULL;

    for (size_t i = 0; i < ranks->helpers.count; i++) {
        const struct position *helper = ranks->helpers.at[i];

        if (!rank_set_has_rank(&group->ranks, helper->process->rank))
            continue;
        if (ended_with(helper, group->first))
            return helper;
        if (helps_and_stands(helper) && (!found || helper->age_ns > found->age_ns))
            found = helper;
    }
    return found;
}

static void find_cause(struct job_verdict *verdict, struct ranks *ranks)
{
    const struct rank_group *first = verdict->groups.at[0];

    if (first->kind == GROUP_STILL)
        verdict->worker = find_worker(ranks, first);
    /* An exception says more, and a silent host's counts are old. */
    if (first->kind != GROUP_FAILED && first->kind != GROUP_SILENT)
        verdict->collective = collective_held_up(ranks);
}

static void find_stuck_among(struct job_verdict *verdict, const struct list *positions)
{
    for (size_t i = 0; i < positions->count; i++) {
        const struct position *position = positions->at[i];

        if (!position_is_live(position))
            continue;

        struct position stuck = position_of_stuck(position->snapshot);
        bool is_told = stuck.span == position->span && stands_in_span(position);
        if (stuck.span && !is_told &&
            (!verdict->stuck.span || stuck.age_ns > verdict->stuck.age_ns))
            verdict->stuck = stuck;
    }
}

static void find_stuck(struct job_verdict *verdict, struct ranks *ranks)
{
    find_stuck_among(verdict, &ranks->leaders);
    find_stuck_among(verdict, &ranks->helpers);
    if (verdict->stuck.span)
        list_add(&verdict->stuck_rank.processes, verdict->stuck.process);
    rank_set_finish(&verdict->stuck_rank, &ranks->ranks_by_host);
}

static const struct spread *find_slow(const struct spreads *spreads)
{
    for (const struct spread *one = spreads->at; one && one < spreads->at + spreads->count; one++)
        if (one->is_slow && one->outlier_count >= LEAST_SLOW_SAMPLES)
            return one;
    return NULL;
}

static struct job_verdict judge(struct ranks *ranks, spread_narrower *narrow, void *context)
{
    struct job_verdict verdict = {
        .name = member_group_name(ranks->any),
        .stalled_ns = stall_duration_ns(ranks),
        .is_running = any(&ranks->leaders, runs) || any(&ranks->helpers, runs),
        .rank_count = ranks->leaders.count,
        .unseen_count = ranks->unseen_count,
        .spreads = spreads_of(ranks, narrow, context),
    };

    verdict.finding = find(ranks, verdict.stalled_ns);
    verdict.slow = find_slow(&verdict.spreads);
    if (verdict.finding != JOB_ADVANCES)
        find_groups(&verdict, ranks);
    if (verdict.finding > JOB_STALLED)
        find_stuck(&verdict, ranks);
    else if (ranks->has_ranks)
        find_cause(&verdict, ranks);
    return verdict;
}

static int gravest_first(const void *left_item, const void *right_item)
{
    const struct job_verdict *left = left_item;
    const struct job_verdict *right = right_item;
    int order = (right->stalled_ns > 0) - (left->stalled_ns > 0);

    if (!order)
        order = right->is_running - left->is_running;
    if (!order)
        order = compare_numbers(left->finding, right->finding);
    return order ? order : strcmp(left->name, right->name);
}

static bool is_shown_before(const struct job_verdict *one, const struct job_verdict *other)
{
    if (one->is_running != other->is_running)
        return one->is_running;
    return one->rank_count > other->rank_count;
}

static void choose_spreads(struct verdicts *verdicts)
{
    const struct job_verdict *chosen = NULL;

    for (size_t i = 0; i < verdicts->count; i++) {
        const struct job_verdict *verdict = &verdicts->at[i];

        if (verdict->spreads.count && (!chosen || is_shown_before(verdict, chosen)))
            chosen = verdict;
    }
    verdicts->spreads = chosen ? chosen->spreads.at : NULL;
    verdicts->spread_count = chosen ? chosen->spreads.count : 0;
    verdicts->spreads_job = chosen ? chosen->name : NULL;
}

struct verdicts verdicts_of(const telem_snapshot *const *lives, size_t count,
                            spread_narrower *narrow, void *context)
{
    struct verdicts verdicts = {.positions = memory_zeroed(count + 1, sizeof(struct position))};
    size_t position_count = 0;

    for (size_t i = 0; i < count; i++)
        if (!telem_snapshot_process(lives[i], 0)->folded)
            verdicts.positions[position_count++] = position_of(lives[i]);

    struct list jobs = ranks_by_job(verdicts.positions, position_count);
    verdicts.at = memory_zeroed(jobs.count + 1, sizeof(*verdicts.at));
    for (; verdicts.count < jobs.count; verdicts.count++)
        verdicts.at[verdicts.count] = judge(jobs.at[verdicts.count], narrow, context);
    ranks_free_all(&jobs);
    qsort(verdicts.at, verdicts.count, sizeof(*verdicts.at), gravest_first);
    choose_spreads(&verdicts);
    return verdicts;
}

uint64_t verdicts_stalled_ns(const struct verdicts *verdicts)
{
    uint64_t longest_ns = 0;

    for (size_t i = 0; i < verdicts->count; i++)
        if (verdicts->at[i].stalled_ns > longest_ns)
            longest_ns = verdicts->at[i].stalled_ns;
    return longest_ns;
}

bool verdicts_tell_failure(const struct verdicts *verdicts)
{
    for (size_t i = 0; i < verdicts->count; i++) {
        const struct list *groups = &verdicts->at[i].groups;

        for (size_t j = 0; j < groups->count; j++)
            if (((const struct rank_group *)groups->at[j])->kind == GROUP_FAILED)
                return true;
    }
    return false;
}

static bool has_died_in(const struct rank_group *group, const telem_process *process)
{
    for (size_t i = 0; group->kind == GROUP_DEAD && i < group->ranks.processes.count; i++)
        if (compare_texts(rank_set_at(&group->ranks, i)->id, process->id) == 0)
            return true;
    return false;
}

bool verdicts_tell_death(const struct verdicts *verdicts, const telem_process *process)
{
    for (size_t i = 0; i < verdicts->count; i++) {
        const struct list *groups = &verdicts->at[i].groups;

        for (size_t j = 0; j < groups->count; j++)
            if (has_died_in(groups->at[j], process))
                return true;
    }
    return false;
}

bool verdicts_blame(const struct verdicts *verdicts, const telem_process *process)
{
    for (size_t i = 0; i < verdicts->count; i++) {
        const struct job_verdict *verdict = &verdicts->at[i];

        if (verdict->finding > JOB_SILENT || verdict->groups.count < 2)
            continue;

        const struct rank_group *first = verdict->groups.at[0];
        if (rank_set_has(&first->ranks, process))
            return true;
        if (verdict->worker && verdict->worker->process == process)
            return true;
    }
    return false;
}

static bool matches_any(const char *name, const char *const *globs, size_t glob_count)
{
    for (size_t i = 0; i < glob_count; i++)
        if (fnmatch(globs[i], name, 0) == 0)
            return true;
    return false;
}

static void keep_spreads(struct verdicts *verdicts, const char *const *globs, size_t glob_count)
{
    for (size_t job = 0; job < verdicts->count; job++) {
        struct job_verdict *verdict = &verdicts->at[job];
        struct spreads *spreads = &verdict->spreads;
        size_t kept = 0;

        if (verdict->slow && !matches_any(verdict->slow->timer->name, globs, glob_count)) {
            free(verdict->slow_site);
            verdict->slow_site = NULL;
        }
        for (size_t i = 0; i < spreads->count; i++) {
            if (matches_any(spreads->at[i].timer->name, globs, glob_count))
                spreads->at[kept++] = spreads->at[i];
            else
                rank_set_free(&spreads->at[i].outliers);
        }
        spreads->count = kept;
        verdict->slow = find_slow(spreads);
    }
    choose_spreads(verdicts);
}

void verdicts_filter(struct verdicts *verdicts, const char *const *globs, size_t glob_count)
{
    if (glob_count > 0)
        keep_spreads(verdicts, globs, glob_count);
}

void verdicts_drop_spreads(struct verdicts *verdicts)
{
    keep_spreads(verdicts, NULL, 0);
}

void verdicts_free(struct verdicts *verdicts)
{
    for (size_t i = 0; i < verdicts->count; i++) {
        struct job_verdict *verdict = &verdicts->at[i];

        free(verdict->name);
        groups_free(&verdict->groups);
        rank_set_free(&verdict->collective.absent);
        rank_set_free(&verdict->stuck_rank);
        spreads_free(&verdict->spreads);
        free(verdict->slow_site);
    }
    for (size_t i = 0; verdicts->taken && verdicts->taken[i]; i++)
        telem_snapshot_free(verdicts->taken[i]);
    for (size_t i = 0; i < verdicts->lives.count; i++)
        telem_snapshot_free(verdicts->lives.at[i]);
    free((void *)verdicts->taken);
    free((void *)verdicts->lives.at);
    free(verdicts->positions);
    free(verdicts->at);
    *verdicts = (struct verdicts){0};
}
