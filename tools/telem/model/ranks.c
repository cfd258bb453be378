#include "model/ranks.h"

#include "model/processes.h"
#include "model/rank_set.h"
#include "model/record.h"

/* Neighbours in an array of positions. */
struct positions {
    struct position *at;
    size_t count;
};

typedef int position_order(const struct position *left, const struct position *right);

static int compare_jobs(const struct position *left, const struct position *right)
{
    return processes_compare_jobs(left->process, right->process);
}

static int compare_ranks(const struct position *left, const struct position *right)
{
    return compare_numbers(left->process->rank, right->process->rank);
}

/* Within a rank, the latest to be alive comes first. */
static int compare_for_runs(const void *left_item, const void *right_item)
{
    const struct position *left = left_item;
    const struct position *right = right_item;
    int order = compare_jobs(left, right);

    if (!order)
        order = compare_ranks(left, right);
    if (!order)
        order = compare_numbers(right->process->joined.run, left->process->joined.run);
    if (!order)
        order = compare_numbers(process_alive_ns(right->process), process_alive_ns(left->process));
    return order ? order : compare_numbers(left->process->start_ns, right->process->start_ns);
}

/* Takes from the front of `rest` its first position, and all that `order` finds equal to it. */
static struct positions take_equal(struct positions *rest, position_order *order)
{
    struct positions equal = {rest->at, 1};

    for (; equal.count < rest->count; equal.count++)
        if (order(rest->at, &rest->at[equal.count]) != 0)
            break;
    rest->at += equal.count;
    rest->count -= equal.count;
    return equal;
}

/* The processes of one rank whose lives overlap with the latest's, directly or through others. */
struct rank_run {
    struct positions positions;
    uint64_t start_ns;
    bool is_restart;
};

static struct rank_run latest_run(struct positions rank)
{
    struct rank_run run = {{rank.at, 1}, rank.at->process->start_ns};

    for (; run.positions.count < rank.count; run.positions.count++) {
        const telem_process *other = rank.at[run.positions.count].process;

        if (other->joined.run != rank.at->process->joined.run)
            break;
        if (process_alive_ns(other) < run.start_ns)
            break;
        if (other->start_ns < run.start_ns)
            run.start_ns = other->start_ns;
    }
    run.is_restart = run.positions.count < rank.count;
    return run;
}

/* What tells a rank that is left over from an earlier, larger run. */
struct newest_run {
    uint32_t number;     /* among joined copies */
    uint64_t restart_ns; /* when the first rank came back; 0 if none has */
};

static struct newest_run find_newest_run(struct positions job)
{
    struct newest_run newest = {0};

    while (job.count > 0 && job.at->process->rank != TELEM_UNKNOWN) {
        struct rank_run run = latest_run(take_equal(&job, compare_ranks));
        const telem_process *latest = run.positions.at->process;

        if (latest->joined.run > newest.number)
            newest.number = latest->joined.run;
        if (run.is_restart && (!newest.restart_ns || run.start_ns < newest.restart_ns))
            newest.restart_ns = run.start_ns;
    }
    return newest;
}

static bool is_left_over(const telem_process *latest, struct newest_run newest)
{
    if (latest->rank != TELEM_UNKNOWN && latest->joined.run < newest.number)
        return true;
    return process_alive_ns(latest) < newest.restart_ns;
}

static bool has_spans(const struct position *position)
{
    const telem_metric *metric;

    for (size_t i = 0; (metric = telem_snapshot_metric(position->snapshot, i)); i++) {
        if (metric->kind > TELEM_KIND_TIMER)
            break;
        if (metric->kind == TELEM_KIND_TIMER && metric->count)
            return true;
    }
    return position->span || position->has_worked;
}

/* Without ranks, a process that has done its part leaves the job to the others. */
static bool may_lead(const struct position *position)
{
    const telem_process *process = position->process;

    if (process->rank != TELEM_UNKNOWN || process->state == TELEM_STATE_RUNNING)
        return has_spans(position);
    return process->failure.exception || (process->state == TELEM_STATE_DEAD && position->span);
}

static bool is_dismissed_in(struct positions run, const struct position *worker)
{
    for (size_t i = 0; worker->process->state == TELEM_STATE_DEAD && i < run.count; i++)
        if (process_has_dismissed(run.at[i].process, worker->process))
            return true;
    return false;
}

/* The oldest that has spans: not a launcher, nor a worker that it forked. */
static const struct position *leader_of(struct positions run)
{
    bool has_rank = run.at->process->rank != TELEM_UNKNOWN;
    const struct position *leader = NULL;

    for (const struct position *other = run.at; other < run.at + run.count; other++) {
        if (leader && other->process->start_ns >= leader->process->start_ns)
            continue;
        if (may_lead(other) && (has_rank || !is_dismissed_in(run, other)))
            leader = other;
    }
    return leader || !has_rank ? leader : run.at;
}

static void add_run(struct ranks *ranks, struct positions run)
{
    bool is_beside_ranks = ranks->has_ranks && run.at->process->rank == TELEM_UNKNOWN;
    const struct position *leader = is_beside_ranks ? NULL : leader_of(run);

    for (const struct position *position = run.at; position < run.at + run.count; position++) {
        list_add(position == leader ? &ranks->leaders : &ranks->helpers, position);
        if (position == leader || !ranks->has_ranks)
            rank_set_count_host(&ranks->ranks_by_host, position->process);
    }
}

static uint64_t count_unseen(const struct list *leaders)
{
    uint64_t world_size = 0;

    for (size_t i = 0; i < leaders->count; i++) {
        const struct position *leader = leaders->at[i];

        if (known_or_zero(leader->process->world_size) > world_size)
            world_size = leader->process->world_size;
    }
    return world_size > leaders->count ? world_size - leaders->count : 0;
}

static struct ranks *ranks_of(struct positions job)
{
    struct ranks *ranks = memory_zeroed(1, sizeof(*ranks));
    struct newest_run newest = find_newest_run(job);

    ranks->any = job.at->process;
    ranks->has_ranks = job.at->process->rank != TELEM_UNKNOWN;
    while (job.count > 0) {
        struct positions run = latest_run(take_equal(&job, compare_ranks)).positions;

        if (!is_left_over(run.at->process, newest))
            add_run(ranks, run);
    }
    ranks->unseen_count = ranks->has_ranks ? count_unseen(&ranks->leaders) : 0;
    return ranks;
}

struct list ranks_by_job(struct position *positions, size_t count)
{
    struct positions rest = {positions, count};
    struct list jobs = {0};

    qsort(positions, count, sizeof(*positions), compare_for_runs);
    while (rest.count > 0)
        list_add(&jobs, ranks_of(take_equal(&rest, compare_jobs)));
    return jobs;
}

void ranks_free_all(struct list *jobs)
{
    for (size_t i = 0; i < jobs->count; i++) {
        struct ranks *ranks = jobs->at[i];

        free((void *)ranks->leaders.at);
        free((void *)ranks->helpers.at);
        keyed_free(&ranks->ranks_by_host, NULL);
    }
    list_free_all(jobs);
}
