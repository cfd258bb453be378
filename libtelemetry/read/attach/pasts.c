#include "pasts.h"

#include <stdlib.h>

#include "../base/error.h"
#include "directory.h"
#include "segment_open.h"
#include "shm/past.h"

/* A reader keeps its pasts mapped, so a new one cannot get the inode of the one that it knows. */
static ino_t inode_at(const char *path)
{
    struct stat file;

    return stat(path, &file) == 0 ? file.st_ino : 0;
}

static bool is_past_of(const struct segment *segment, const struct known_job *job)
{
    return segment->process.folded && segment->job == job->hash && !segment->superseded;
}

/* A damaged past is passed over, and its members count as missing. */
static int open_past(telem_reader *reader, struct known_job *job, const char *path,
                     telem_error *error)
{
    size_t first = reader->segments.count;
    telem_error failure;
    int status = segment_open(path, true, &reader->segments, &failure);

    for (size_t i = first; !status && i < reader->segments.count; i++) {
        struct segment *image = reader_segment(reader, i);

        if (!image->process.folded || !image->windows || image->job != job->hash)
            status = FAIL(&failure, -EBADMSG, "%s is damaged: it is not this job's past", path);
    }
    if (!status) {
        job->past = reader_segment(reader, first);
        job->past_inode = job->past->file.st_ino;
        job->has_new_past = true;
        return 0;
    }
    for (; reader->segments.count > first; reader->segments.count--)
        segment_close(reader_segment(reader, reader->segments.count - 1));
    if (is_shortage(status))
        return FAIL(error, status, "%s", failure.message);
    reader_remark(reader, failure.message, true);
    return 0;
}

static int renew_past(telem_reader *reader, struct known_job *job, telem_error *error)
{
    char path[DIRECTORY_PATH_BYTES];

    directory_job_path(reader->directory, job->hash, SHM_PAST_SUFFIX, path);
    job->past_inode = inode_at(path);
    for (size_t i = 0; i < reader->segments.count; i++) {
        struct segment *image = reader_segment(reader, i);

        if (!is_past_of(image, job))
            continue;
        if (!job->past_inode)
            image->unlinked = true;
        else if (image->file.st_ino != job->past_inode)
            image->superseded = true;
        else if (image->is_first_image)
            job->past = image;
    }
    return job->past || !job->past_inode ? 0 : open_past(reader, job, path, error);
}

static void note_absorbed_jobs(telem_reader *reader, const struct segment *past)
{
    const struct shm_absorbed *absorbed = past->absorbed.items;

    for (size_t i = 0; i < past->absorbed.count; i++) {
        struct known_job *inner = absorbed[i].id ? NULL : reader_job(reader, absorbed[i].job);

        if (inner)
            inner->is_absorbed = true;
    }
}

int pasts_open(telem_reader *reader, telem_error *error)
{
    for (size_t i = 0; i < reader->jobs.count; i++) {
        struct known_job *job = reader_job_at(reader, i);
        int status = renew_past(reader, job, error);

        if (status)
            return status;
        if (job->past)
            note_absorbed_jobs(reader, job->past);
    }
    return 0;
}

bool pasts_hold(const struct known_job *job, uint64_t id)
{
    struct shm_absorbed member = {job->hash, id};

    if (job->is_absorbed)
        return true;
    return job->past && job->past->absorbed.count &&
           bsearch(&member, job->past->absorbed.items, job->past->absorbed.count, sizeof(member),
                   shm_absorbed_compare);
}

static bool has_new_past(const telem_reader *reader)
{
    for (size_t i = 0; i < reader->jobs.count; i++) {
        if (reader_job_at(reader, i)->has_new_past)
            return true;
    }
    return false;
}

/*
 * A past lists only what its last fold took. What earlier ones took has no file any more; nor has a
 * member that was removed, which the ledger then counts. Without a descriptor, an unlinked member
 * that seems to run may be a zombie.
 */
static bool may_be_in_past(const struct segment *segment, const struct known_job *job,
                           bool any_is_new)
{
    bool is_gone = segment->unlinked && segment->fd < 0;

    if (segment->outer_job)
        return is_gone && any_is_new;
    return is_gone && job && job->has_new_past;
}

void pasts_supersede_members(telem_reader *reader)
{
    bool any_is_new = has_new_past(reader);

    for (size_t i = 0; i < reader->segments.count; i++) {
        struct segment *segment = reader_segment(reader, i);
        const struct known_job *job = reader_job(reader, segment->job);

        if (segment->process.folded && !job)
            segment->unlinked = true;
        if (segment->job && may_be_in_past(segment, job, any_is_new))
            segment->superseded = true;
        if (job && pasts_hold(job, segment->id))
            segment->superseded = true;
    }
}

bool pasts_are_current(const telem_reader *reader)
{
    char path[DIRECTORY_PATH_BYTES];

    for (size_t i = 0; i < reader->jobs.count; i++) {
        const struct known_job *job = reader_job_at(reader, i);

        directory_job_path(reader->directory, job->hash, SHM_PAST_SUFFIX, path);
        if (inode_at(path) != job->past_inode)
            return false;
    }
    return true;
}
