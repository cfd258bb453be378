/*
 * A refresh reads the ledgers, opens the pasts, lists the directory, looks at the header of each
 * file that the target could mean, lets the selection choose, and maps only the chosen. What the
 * ledgers counted, and neither the pasts nor the listing have, is missing.
 */
#include "refresh.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../base/error.h"
#include "arrivals.h"
#include "directory.h"
#include "dropped.h"
#include "folder.h"
#include "jobs.h"
#include "join.h"
#include "maps.h"
#include "pasts.h"
#include "roll.h"
#include "scan.h"
#include "segment_open.h"
#include "segment_state.h"

enum { MOST_TRIES = 100 };

/* Every resetter locks in this order, so that none waits for another in a circle. */
static int compare_ages(const void *left_item, const void *right_item)
{
    const struct segment *left = *(struct segment *const *)left_item;
    const struct segment *right = *(struct segment *const *)right_item;

    if (!left->process.folded != !right->process.folded)
        return COMPARE(left->process.folded, right->process.folded);
    if (left->process.start_unix_ns != right->process.start_unix_ns)
        return COMPARE(left->process.start_unix_ns, right->process.start_unix_ns);
    return COMPARE(left->id, right->id);
}

static void warn_of_disk(telem_reader *reader)
{
    telem_error warning;

    for (size_t i = 0; i < reader->segments.count; i++) {
        const struct segment *segment = reader_segment(reader, i);
        const char *path = segment->process.path;
        const char *name = strrchr(path, '/');

        if (!segment->on_disk || segment->saved || !name ||
            (!reader->directory && segment->process.state != TELEM_STATE_RUNNING))
            continue;
        error_describe(&warning, 0,
                       "%.*s is on a disk, where write-back can stall a producer; set TELEM_DIR to "
                       "a directory on a tmpfs, such as /dev/shm",
                       (int)(name - path), path);
        reader_remark(reader, warning.message, false);
        return;
    }
}

/* Fails unless the trouble is that of one segment in a directory, which is then skipped. */
static int update(telem_reader *reader, struct segment *segment, telem_error *error)
{
    telem_error failure;
    int status = segment_update(segment, &failure);

    /* Thousands of copies would otherwise all count as the reader's memory. */
    if (segment->process.joined.source)
        segment_forget_pages(segment);
    if (status && (!reader->directory || is_shortage(status)))
        return FAIL(error, status, "%s", failure.message);
    if (status && (segment->mappings || !segment->unlinked))
        reader_remark(reader, failure.message, true);
    return 0;
}

static int take_back_set_aside(telem_reader *reader, telem_error *error)
{
    if (!list_append_all(&reader->segments, &reader->set_aside, sizeof(void *)))
        return fail_memory(error);
    reader->set_aside.count = 0;
    return 0;
}

static int update_known(telem_reader *reader, telem_error *error)
{
    int status = 0;

    for (size_t i = 0; !status && i < reader->segments.count; i++)
        status = update(reader, reader_segment(reader, i), error);
    return status;
}

/* Of a segment that is none of the reader's processes. */
static bool must_stay_open(const telem_reader *reader, const struct segment *segment)
{
    if (!reader->directory || (reader->is_catching_up && segment->shown))
        return true;
    if (segment->unlinked || segment->superseded)
        return false;
    /* A damaged one is not to be tried again, and a past counts for all ranks. */
    return segment->fault || (segment->process.folded && reader_job(reader, segment->job));
}

/* Keeps the sound segments or, with `only_listed`, those that are the reader's processes. */
static void weed(telem_reader *reader, bool only_listed)
{
    size_t kept = 0;

    for (size_t i = 0; i < reader->segments.count; i++) {
        struct segment *segment = reader_segment(reader, i);
        bool is_sound = !segment->fault && !segment->superseded;

        if (is_sound && (segment->listed || !only_listed))
            segments_of(&reader->segments)[kept++] = segment;
        else if (!must_stay_open(reader, segment) ||
                 !list_append(&reader->set_aside, (const void *)&segment, sizeof(void *)))
            segment_close(segment);
    }
    reader->segments.count = kept;
}

/*
 * Returns how many segments the target means, or -errno. Damage may show only once one is mapped.
 */
static int choose_and_map(telem_reader *reader, telem_error *error)
{
    for (;;) {
        bool all_sound = true;

        weed(reader, false);
        list_sort(&reader->segments, sizeof(void *), compare_ages);

        int chosen = selection_apply(&reader->selection, segments_of(&reader->segments),
                                     reader->segments.count, error);
        if (chosen >= 0 && reader->roll)
            chosen +=
                roll_choose(reader->roll, segments_of(&reader->segments), reader->segments.count);
        for (size_t i = 0; chosen > 0 && i < reader->segments.count; i++) {
            struct segment *segment = reader_segment(reader, i);
            int status = segment->wanted && !segment->mappings ? update(reader, segment, error) : 0;

            chosen = status ? status : chosen;
            all_sound &= !segment->fault;
        }
        if (chosen < 0 || all_sound)
            return chosen;
    }
}

/* Lists the wanted segments, and for one more refresh those that were wanted before. */
static void list_wanted(telem_reader *reader)
{
    uint64_t *newest_start_ns = &reader->selection.newest_start_ns;

    for (size_t i = 0; i < reader->segments.count; i++) {
        struct segment *segment = reader_segment(reader, i);

        if (reader->is_catching_up) {
            segment->listed = segment->wanted || segment->shown;
        } else {
            segment->listed = segment->wanted || (segment->listed && !segment->leaving);
            segment->leaving = !segment->wanted;
            segment->shown = segment->listed;
        }
        segment->is_new = false;
        if (segment->wanted && segment->process.start_unix_ns > *newest_start_ns)
            *newest_start_ns = segment->process.start_unix_ns;
    }
}

/* A job can be there with no segment: it is held and has yet to record, or all have been lost. */
static bool is_job_without_segments(telem_reader *reader)
{
    enum target_kind *kind = &reader->selection.kind;

    if (*kind != TARGET_JOB && *kind != TARGET_WORD)
        return false;

    /* A process that was lost unseen was in no job. */
    uint64_t lost_unseen = arrivals_have_loss(reader->arrivals) ? 1 : 0;
    bool lacks_members = dropped_processes(reader, NULL) > lost_unseen;

    if (!reader->target_job.held && !reader->forker.pid && !lacks_members)
        return false;
    *kind = TARGET_JOB;
    return true;
}

static int fail_unmatched(telem_reader *reader, int directory, telem_error *error)
{
    const telem_remark *remarks = reader->remarks.items;
    const char *text = reader->selection.text;
    char start[PATH_MAX];
    int length = snprintf(start, sizeof(start), "%s/%s-", reader->directory, text ? text : "");

    /* A PID whose segment was skipped deserves the reason rather than "no such process". */
    for (size_t i = 0; i < reader->remarks.count; i++) {
        if (strncmp(remarks[i].message, start, (size_t)length) == 0)
            return FAIL(error, -EBADMSG, "%s", remarks[i].message);
    }
    if (directory >= 0)
        scan_directory(reader, directory, true, NULL);
    list_sort(&reader->segments, sizeof(void *), compare_ages);
    selection_fail_unmatched(&reader->selection, segments_of(&reader->segments),
                             reader->segments.count, reader->directory, error);
    if (error && reader->remarks.count) {
        size_t used = strlen(error->message);

        snprintf(error->message + used, sizeof(error->message) - used, " (skipped: %s)",
                 telem_reader_remark(reader, 0)->message);
    }
    return -ESRCH;
}

/* A name has no ledger to tell who forks its workers, so one of them is asked. */
static void find_forker_of_name(telem_reader *reader)
{
    for (size_t i = reader->segments.count; !reader->forker.pid && i-- > 0;) {
        struct segment *segment = reader_segment(reader, i);
        uint32_t pid = segment->process.pid;

        if (!segment->wanted || segment->listed || segment->process.state != TELEM_STATE_RUNNING)
            continue;

        struct shm_forker forker = shm_forker_of(pid);
        /* The PID may be of another namespace. */
        if (shm_forker_may_fork(forker) && maps_hold_all(pid, &segment, 1))
            reader->forker = forker;
    }
}

/* Before the listing: once the forker is seen gone, none of its workers may be missed. */
static void check_forker(telem_reader *reader)
{
    const struct known_job *job = reader_job_at(reader, 0);

    if (job && reader->selection.kind != TARGET_ALL)
        reader->forker = job->ledger.released ? (struct shm_forker){0} : job->ledger.forker;
    if (!shm_forker_may_fork(reader->forker))
        reader->forker = (struct shm_forker){0};
}

/*
 * Returns how many segments the target means, or -errno. `directory` is negative if the target is a
 * file, or the directory has yet to be made.
 */
static int look_once(telem_reader *reader, int directory, telem_error *error)
{
    int status = take_back_set_aside(reader, error);

    reader->jobs.count = 0;
    if (!status && directory >= 0) {
        errno = -jobs_read(reader, directory);
        status = errno ? fail_system(error, "read the ledgers in", reader->directory)
                       : pasts_open(reader, error);
    }
    check_forker(reader);
    if (!status && reader->copies.folder)
        status = folder_renew(reader, error);
    if (!status && reader->copies.name && !join_copies(reader))
        status = fail_memory(error);
    if (!status)
        status = update_known(reader, error);
    if (!status && reader->directory)
        pasts_supersede_members(reader);
    if (!status && directory >= 0)
        status = scan_directory(reader, directory, false, error);
    if (!status && !jobs_name_inner_members(reader, directory))
        status = fail_memory(error);
    return status ? status : choose_and_map(reader, error);
}

static int look_between_folds(telem_reader *reader, int directory, telem_error *error)
{
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        if (!reader->is_catching_up) {
            reader->remarks.count = 0;
            arena_release(&reader->remark_texts);
        }

        int chosen = look_once(reader, directory, error);
        if (chosen < 0 || pasts_are_current(reader))
            return chosen;
    }
    return FAIL(error, -EAGAIN, "the job in %s is folded faster than it can be listed; try again",
                reader->directory);
}

static int find_target(telem_reader *reader, int directory, bool may_be_empty, telem_error *error)
{
    int chosen = look_between_folds(reader, directory, error);

    if (chosen < 0)
        return chosen;
    /* The word has turned out to be no job's name. */
    if (reader->jobs.count &&
        (reader->selection.kind == TARGET_PID || reader->selection.kind == TARGET_NAME)) {
        jobs_let_go(reader);
        reader->jobs.count = 0;
        reader->target_job.held = false;
        reader->forker = (struct shm_forker){0};
    }
    if (reader->selection.kind == TARGET_NAME)
        find_forker_of_name(reader);
    if (directory >= 0)
        jobs_balance(reader, directory);
    if (!chosen && !is_job_without_segments(reader) && !may_be_empty)
        return fail_unmatched(reader, directory, error);
    list_wanted(reader);
    arrivals_settle(reader->arrivals, directory, segments_of(&reader->segments),
                    reader->segments.count);
    return 0;
}

/* A PID means one process, and a job's members leave their segments anyway. */
static void await_arrivals(telem_reader *reader)
{
    if (reader->selection.kind == TARGET_PID || reader->selection.kind == TARGET_JOB) {
        arrivals_free(reader->arrivals);
        reader->arrivals = NULL;
    }
    arrivals_begin(reader->arrivals, reader->directory);
}

static int refresh(telem_reader *reader, bool may_be_empty, telem_error *error)
{
    await_arrivals(reader);

    int directory = reader->directory ? directory_open(reader->directory, 0, error) : -ENOENT;

    reader->target_job.held = false;

    int status = directory < 0 && directory != -ENOENT
                     ? directory
                     : find_target(reader, directory, may_be_empty, error);
    if (directory >= 0)
        close(directory);
    weed(reader, true);
    list_sort(&reader->segments, sizeof(void *), compare_ages);
    warn_of_disk(reader);
    return status;
}

int reader_refresh(telem_reader *reader, bool may_be_empty, telem_error *error)
{
    jobs_review_target(reader);
    return refresh(reader, may_be_empty, error);
}

int reader_catch_up(telem_reader *reader, telem_error *error)
{
    reader->is_catching_up = true;

    int status = refresh(reader, true, error);
    reader->is_catching_up = false;
    return status;
}

int telem_reader_select_rank(telem_reader *reader, uint64_t rank)
{
    reader->selection.rank = rank;
    reader->selection.newest_start_ns = 0;
    for (size_t i = 0; i < reader->segments.count; i++)
        reader_segment(reader, i)->listed = false;

    int status = reader_refresh(reader, true, NULL);
    return status || reader->segments.count ? status : -ESRCH;
}
