#include "choice.h"

#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "../base/clock.h"

enum {
    /* A job that has ended is left whole, to be looked into, unless it is too large to reset. */
    MOST_OF_ENDED_JOB = 16384,
    /* Between one worker and the next, nothing else may show that a job goes on. */
    RECENT_SECONDS = 2,
};

static bool is_member(const struct segment *segment)
{
    return !segment->process.folded;
}

static bool has_failed(const telem_process *process)
{
    return process->state == TELEM_STATE_DEAD || process->failure.exception;
}

static bool has_ended(const struct segment *segment)
{
    return is_member(segment) && segment->process.state != TELEM_STATE_RUNNING;
}

/* A death leaves no time behind, so a file's time says when it was last seen live. */
static bool note_the_living(const telem_reader *survey)
{
    bool one_runs = false;

    for (size_t i = 0; i < survey->segments.count; i++) {
        const struct segment *segment = reader_segment(survey, i);

        if (segment->process.state == TELEM_STATE_RUNNING) {
            utimensat(AT_FDCWD, segment->process.path, NULL, AT_SYMLINK_NOFOLLOW);
            one_runs = true;
        }
    }
    return one_runs;
}

static uint64_t last_seen_unix_ns(const struct segment *segment)
{
    uint64_t touched_ns = timespec_ns(segment->file.st_mtim);
    uint64_t known_ns = segment->process.start_unix_ns;

    if (segment->exit_ns)
        known_ns += segment->exit_ns - segment->process.start_ns;
    return touched_ns > known_ns && !segment->exit_ns ? touched_ns : known_ns;
}

static int compare_newest_first(const void *left, const void *right)
{
    return COMPARE(last_seen_unix_ns(*(struct segment *const *)right),
                   last_seen_unix_ns(*(struct segment *const *)left));
}

static int compare_by_rank(const void *left_item, const void *right_item)
{
    const telem_process *left = &(*(struct segment *const *)left_item)->process;
    const telem_process *right = &(*(struct segment *const *)right_item)->process;

    if (left->rank != right->rank)
        return COMPARE(left->rank, right->rank);
    return COMPARE(left->start_unix_ns, right->start_unix_ns);
}

/* The segments come newest first. */
static bool runs(const telem_reader *survey, int directory, bool one_runs)
{
    const struct known_job *job = reader_job_at(survey, 0);
    uint64_t newest_seconds = last_seen_unix_ns(reader_segment(survey, 0)) / NS_PER_SECOND;

    return one_runs || shm_job_is_held(directory, job->hash) ||
           shm_forker_lives(job->ledger.forker) ||
           newest_seconds + RECENT_SECONDS >= (uint64_t)time(NULL);
}

static void want_all_but_the_newest(const telem_reader *survey, const struct fold_limits *limits)
{
    size_t kept = 0;
    size_t kept_dead = 0;

    for (size_t i = 0; i < survey->segments.count; i++) {
        struct segment *segment = reader_segment(survey, i);

        if (!has_ended(segment))
            continue;
        if (kept < limits->kept)
            kept++;
        else if (has_failed(&segment->process) && kept_dead < limits->kept_dead)
            kept_dead++;
        else
            segment->wanted = true;
    }
}

/* The segments come by rank. */
static void spare_first_of_each_rank(const telem_reader *survey)
{
    uint64_t rank = TELEM_UNKNOWN;

    for (size_t i = 0; i < survey->segments.count; i++) {
        struct segment *segment = reader_segment(survey, i);

        if (!is_member(segment) || segment->process.rank == TELEM_UNKNOWN)
            continue;
        if (segment->process.rank != rank)
            segment->wanted = false;
        rank = segment->process.rank;
    }
}

/* One that lacks members stays, so that its ledger goes on saying so. */
static bool is_done_with(const struct known_job *inner, uint64_t outer, int directory)
{
    struct shm_file link = {0, inner->hash, outer};

    if (!inner->ledger.released || inner->missing || (inner->past_inode && !inner->past) ||
        !shm_file_exists(directory, &link, SHM_NESTED_SUFFIX))
        return false;

    int ledger = shm_ledger_open(directory, inner->hash);
    bool is_followed = ledger < 0 || shm_ledger_is_awaited(ledger);
    if (ledger >= 0)
        close(ledger);
    return !is_followed;
}

/* An inner job goes whole or not at all. */
static void choose_inner_jobs(const telem_reader *survey, int directory)
{
    const struct known_job *own = reader_job_at(survey, 0);

    for (size_t i = 1; i < survey->jobs.count; i++) {
        struct known_job *inner = reader_job_at(survey, i);

        inner->is_absorbed = is_done_with(inner, own->hash, directory);
    }
    for (size_t i = 0; i < survey->segments.count; i++) {
        const struct segment *segment = reader_segment(survey, i);

        if (is_member(segment) && !segment->wanted)
            reader_job(survey, segment->job)->is_absorbed = false;
    }
}

static size_t settle(const telem_reader *survey)
{
    const struct known_job *own = reader_job_at(survey, 0);
    size_t count = 0;

    for (size_t i = 0; i < survey->segments.count; i++) {
        struct segment *segment = reader_segment(survey, i);

        if (segment->job != own->hash)
            segment->wanted = reader_job(survey, segment->job)->is_absorbed;
        else if (count >= CHOICE_MOST_AT_ONCE)
            segment->wanted = false;
        count += segment->wanted && is_member(segment);
    }
    return count;
}

size_t choice_make(telem_reader *survey, int directory, const struct fold_limits *limits)
{
    if (!survey->segments.count)
        return 0;

    bool one_runs = note_the_living(survey);
    list_sort(&survey->segments, sizeof(void *), compare_newest_first);
    if (limits->only_if_running && survey->segments.count <= MOST_OF_ENDED_JOB &&
        !runs(survey, directory, one_runs))
        return 0;
    want_all_but_the_newest(survey, limits);
    list_sort(&survey->segments, sizeof(void *), compare_by_rank);
    if (limits->spares_ranks)
        spare_first_of_each_rank(survey);
    choose_inner_jobs(survey, directory);

    size_t count = settle(survey);
    return count >= limits->fewest ? count : 0;
}
