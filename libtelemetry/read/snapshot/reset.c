/*
 * Snapshots of a reader, and resets.
 *
 * A reset takes a snapshot with the window locked, and its commit stores each part's totals as the
 * new baseline. The next window thus starts at the very values that this one reported, and the
 * producer is never told.
 *
 * Baselines move when a job is folded. A reset claims its jobs against that, and a plain snapshot
 * looks afterwards whether it has happened. Either catches up with a fold that the reader missed.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../attach/claims.h"
#include "../attach/directory.h"
#include "../attach/dropped.h"
#include "../attach/pasts.h"
#include "../attach/refresh.h"
#include "../attach/roll.h"
#include "../base/error.h"
#include "../fold/fold.h"
#include "../window/lock.h"
#include "take.h"

enum { MOST_TRIES = 100, FIRST_ROLL_TRIES = 8 };

struct request {
    telem_reader *reader;
    const char *window;
    enum window_use use;
    unsigned flags;
    bool one_process;
    size_t index; /* of that one */
    const uint64_t *only_rank;
    const telem_snapshot *earlier;
    telem_snapshot *snapshot;
    uint64_t left_out;
};

static void note_segment(void *context, const struct segment *segment, bool is_left_out)
{
    struct request *request = context;
    bool ledger_counts_it = segment->leaving && reader_job(request->reader, segment->job);

    if (request->snapshot->roll)
        roll_note_taken(request->snapshot->roll, segment, is_left_out);
    else if (is_left_out && !ledger_counts_it)
        request->left_out++;
}

static int count_missing(void *context, telem_snapshot *snapshot, telem_error *error)
{
    struct request *request = context;

    if (snapshot->roll && !roll_settle(snapshot->roll, &request->left_out))
        return fail_memory(error);
    snapshot->summary.dropped_processes =
        shm_saturating_sum(dropped_processes(request->reader, request->window), request->left_out);
    if (snapshot->locked &&
        !dropped_note(request->reader, request->window, &snapshot->arena, &snapshot->dropped_reset))
        return fail_memory(error);
    return 0;
}

static int take_of_rank(struct take take, uint64_t rank, telem_snapshot *snapshot,
                        telem_error *error)
{
    struct list chosen = {0};
    int status = 0;

    for (size_t i = 0; !status && i < take.count; i++) {
        if (take.segments[i]->process.rank != rank)
            continue;
        if (!list_append(&chosen, (const void *)&take.segments[i], sizeof(void *)))
            status = fail_memory(error);
    }
    take.segments = segments_of(&chosen);
    take.count = chosen.count;
    if (!status)
        status = take_snapshot(&take, snapshot, error);
    free(chosen.items);
    return status;
}

static int take_listed(struct request *request, telem_error *error)
{
    telem_reader *reader = request->reader;
    char window_file[WINDOW_FILE_NAME_BYTES] = "";
    struct take take = {.segments = segments_of(&reader->segments),
                        .count = reader->segments.count,
                        .scratch = &reader->scratch,
                        .window = request->window,
                        .window_file = window_file,
                        .use = request->use,
                        .flags = request->flags,
                        .earlier = request->earlier,
                        .context = request};

    if (request->window)
        window_file_name(request->window, window_file);
    if (request->one_process) {
        take.segments += request->index;
        take.count = 1;
    } else {
        take.note_segment = note_segment;
        take.count_missing = count_missing;
    }
    request->left_out = 0;
    request->snapshot->one_process = request->one_process;
    if (request->only_rank)
        return take_of_rank(take, *request->only_rank, request->snapshot, error);
    return take_snapshot(&take, request->snapshot, error);
}

static bool add_job(struct list *jobs, uint64_t job)
{
    for (size_t i = 0; i < jobs->count; i++) {
        if (((uint64_t *)jobs->items)[i] == job)
            return true;
    }
    return !job || list_append(jobs, &job, sizeof(job));
}

/* Adds the reader's jobs, and those of its processes. */
static bool gather_jobs(const telem_reader *reader, struct list *jobs)
{
    bool added = true;

    for (size_t i = 0; added && i < reader->jobs.count; i++)
        added = add_job(jobs, reader_job_at(reader, i)->hash);
    for (size_t i = 0; added && i < reader->segments.count; i++) {
        const struct segment *segment = reader_segment(reader, i);

        added = !segment->windows || add_job(jobs, segment->job);
    }
    return added;
}

/* To free(); NULL with no memory. */
static char *directory_of(const telem_reader *reader)
{
    if (reader->directory)
        return strdup(reader->directory);

    const char *path = reader_segment(reader, 0)->process.path;
    const char *name = strrchr(path, '/');
    return name ? strndup(path, (size_t)(name - path + 1)) : strdup(".");
}

/* Folds first: each member would otherwise take a baseline, and a killed fold must be finished. */
static int claim_jobs(struct request *request, const struct list *jobs, telem_error *error)
{
    telem_snapshot *snapshot = request->snapshot;
    const uint64_t *hashes = jobs->items;
    char *directory = directory_of(request->reader);

    if (!directory)
        return fail_memory(error);
    snapshot_release_claims(snapshot);
    for (size_t i = 0; !request->one_process && i < jobs->count; i++) {
        const struct known_job *known = reader_job(request->reader, hashes[i]);

        if (!known || !known->outer)
            fold_if_due(directory, hashes[i]);
    }
    snapshot->claims = directory_open(directory, 0, error);
    free(directory);
    if (snapshot->claims < 0)
        return snapshot->claims == -ENOENT ? 0 : snapshot->claims;
    if (claims_take_for_reset(snapshot->claims, hashes, jobs->count))
        return FAIL(error, -ETIMEDOUT,
                    "another reader has been folding the job for %d s; continue or end that one",
                    LOCK_SECONDS);
    return 0;
}

static int catch_up(const struct request *request, telem_error *error)
{
    telem_reader *reader = request->reader;
    struct roll *roll = request->snapshot->roll;
    int status = 0;

    if (!roll)
        return request->one_process || pasts_are_current(reader) ? 0
                                                                 : reader_catch_up(reader, error);
    reader->roll = roll;
    for (int tries = 0; !status && tries < FIRST_ROLL_TRIES; tries++) {
        roll_read_count(roll);
        status = reader_catch_up(reader, error);
        if (roll_has_held_still(roll))
            break;
    }
    reader->roll = NULL;
    return status;
}

/* Catching up can bring further jobs, which must be claimed in their turn. */
static int claim_and_catch_up(struct request *request, telem_error *error)
{
    struct list jobs = {0};
    size_t claimed = 0;
    int status = gather_jobs(request->reader, &jobs) ? 0 : fail_memory(error);

    while (!status) {
        if (jobs.count)
            status = claim_jobs(request, &jobs, error);
        claimed = jobs.count;
        if (!status)
            status = catch_up(request, error);
        if (!status && !gather_jobs(request->reader, &jobs))
            status = fail_memory(error);
        if (jobs.count == claimed)
            break;
    }
    free(jobs.items);
    return status;
}

static int take_for_reset(struct request *request, telem_error *error)
{
    const telem_reader *reader = request->reader;
    int status = 0;

    request->snapshot->locked = true;
    if (reader->selection.kind == TARGET_NAME && !request->one_process)
        status = roll_open(&request->snapshot->roll, reader->directory, reader->selection.text,
                           reader->selection.rank, request->window, error);
    if (!status)
        status = claim_and_catch_up(request, error);
    return status ? status : take_listed(request, error);
}

/* -EAGAIN: a fold has come between, and the snapshot is to be taken again. */
static int take_to_read(struct request *request, telem_error *error)
{
    if (!request->window || request->one_process)
        return take_listed(request, error);

    int status = catch_up(request, error);
    if (!status)
        status = take_listed(request, error);
    if (!pasts_are_current(request->reader))
        return FAIL(error, -EAGAIN, "the job is folded faster than it can be read; try again");
    return status;
}

static int check_request(const struct request *request, telem_error *error)
{
    const char *window = request->window;
    unsigned flags = request->flags;

    if (flags & ~(TELEM_TAKE_FOR_RESET | TELEM_TAKE_FIGURES_ONLY | TELEM_TAKE_NO_LAUNCHES |
                  TELEM_TAKE_NO_EVENTS | TELEM_TAKE_NO_ROWS | TELEM_TAKE_FOR_SUM |
                  TELEM_TAKE_NO_GAUGES | TELEM_TAKE_NO_KERNELS))
        return FAIL(error, -EINVAL, "unknown flags %#x for a snapshot", flags);
    if (flags & TELEM_TAKE_FOR_SUM && window)
        return FAIL(error, -EINVAL, "a snapshot of a window cannot be taken for a sum");
    if (flags & (TELEM_TAKE_NO_ROWS | TELEM_TAKE_NO_KERNELS) && request->use != WINDOW_READ)
        return FAIL(error, -EINVAL, "a reset would discard the rows; take it with them");
    if (request->only_rank && request->use != WINDOW_READ)
        return FAIL(error, -EINVAL, "to reset one rank, select it with telem_reader_select_rank()");
    if (!window && request->use != WINDOW_READ)
        return FAIL(error, -EINVAL, "a reset needs the name of a window");
    if (window && (!*window || strnlen(window, TELEM_MAX_STRING + 1) > TELEM_MAX_STRING))
        return FAIL(error, -EINVAL, "a window's name must have 1 to %d bytes", TELEM_MAX_STRING);
    if (request->one_process && !reader_segment(request->reader, request->index))
        return FAIL(error, -ESRCH, "there is no process number %zu; the reader has %zu",
                    request->index, request->reader->segments.count);
    return 0;
}

static telem_snapshot *take(struct request request, telem_error *error)
{
    if (request.flags & TELEM_TAKE_FOR_RESET)
        request.use = WINDOW_RESET;
    if (check_request(&request, error))
        return NULL;

    int status = -EAGAIN;
    for (int tries = 0; status == -EAGAIN && tries < MOST_TRIES; tries++) {
        request.snapshot = snapshot_new();
        if (!request.snapshot)
            status = fail_memory(error);
        else if (request.use == WINDOW_READ)
            status = take_to_read(&request, error);
        else
            status = take_for_reset(&request, error);
        if (status)
            telem_snapshot_free(request.snapshot);
    }
    return status ? NULL : request.snapshot;
}

telem_snapshot *telem_snapshot_take(telem_reader *reader, const char *window, unsigned flags,
                                    telem_error *error)
{
    return take((struct request){.reader = reader, .window = window, .flags = flags}, error);
}

telem_snapshot *telem_snapshot_take_rank(telem_reader *reader, uint64_t rank, const char *window,
                                         unsigned flags, telem_error *error)
{
    struct request request = {
        .reader = reader, .window = window, .flags = flags, .only_rank = &rank};

    return take(request, error);
}

telem_snapshot *telem_snapshot_take_process(telem_reader *reader, size_t index, const char *window,
                                            unsigned flags, telem_error *error)
{
    struct request request = {
        .reader = reader, .window = window, .flags = flags, .one_process = true, .index = index};
    telem_snapshot *snapshot = take(request, error);

    /* What has ended is seldom read twice, and its pages would count as the reader's memory. */
    if (snapshot && reader_segment(reader, index)->process.state != TELEM_STATE_RUNNING)
        segment_forget_pages(reader_segment(reader, index));
    return snapshot;
}

telem_snapshot *telem_snapshot_take_again(telem_reader *reader, size_t index,
                                          const telem_snapshot *earlier, unsigned flags,
                                          telem_error *error)
{
    struct request request = {
        .reader = reader, .flags = flags, .one_process = true, .index = index, .earlier = earlier};

    return take(request, error);
}

/* Every process is written before any is switched, so that a full disk leaves them all alone. */
static int store_baselines(telem_snapshot *snapshot, telem_error *error)
{
    struct part *parts = snapshot->parts.items;
    int status = snapshot->roll ? roll_stage(snapshot->roll, error) : 0;

    for (size_t i = 0; !status && i < snapshot->parts.count; i++)
        status = window_stage(&parts[i].window, &parts[i].totals, error);
    for (size_t i = 0; !status && i < snapshot->parts.count; i++)
        status = window_commit(&parts[i].window, error);
    if (!status && snapshot->roll)
        status = roll_commit(snapshot->roll, error);
    return status ? status : dropped_commit(snapshot->dropped_reset, error);
}

int telem_snapshot_commit(telem_snapshot *snapshot, telem_error *error)
{
    if (!snapshot->locked)
        return FAIL(error, -EINVAL,
                    "the snapshot was not taken for a reset, or has been committed already");
    if (snapshot->filtered)
        return FAIL(error, -EINVAL,
                    "a reset would discard what the filter hides; reset without a filter");

    int status = store_baselines(snapshot, error);
    snapshot_unlock(snapshot);
    return status;
}

int telem_reader_reset(telem_reader *reader, const char *window, telem_error *error)
{
    struct request request = {.reader = reader,
                              .window = window,
                              .use = WINDOW_DISCARD,
                              .flags = TELEM_TAKE_FIGURES_ONLY};
    telem_error own_error;
    telem_error *failure = error ? error : &own_error;
    telem_snapshot *snapshot = take(request, failure);
    int status = snapshot ? telem_snapshot_commit(snapshot, failure) : failure->code;

    telem_snapshot_free(snapshot);
    return status;
}
