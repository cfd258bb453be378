#include "scan.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../base/error.h"
#include "arrivals.h"
#include "pasts.h"
#include "segment_open.h"
#include "shm/directory.h"

struct scan {
    telem_reader *reader;
    size_t known_count; /* of its segments, which come first, sorted by id */
    bool all;
    telem_error *error;
    int status;
};

static int compare_ids(const void *left, const void *right)
{
    return COMPARE((*(struct segment *const *)left)->id, (*(struct segment *const *)right)->id);
}

/* Whether the name is that of something that lives beside the segments. */
static bool is_companion(const char *name)
{
    struct shm_file file;

    return shm_file_parse(name, SHM_WINDOWS_SUFFIX, &file) ||
           shm_file_parse(name, SHM_NEW_SUFFIX, &file) ||
           shm_file_parse(name, SHM_FORKS_SUFFIX, &file) ||
           shm_job_file_parse(name, SHM_HOLD_SUFFIX) || shm_job_file_parse(name, SHM_PAST_SUFFIX) ||
           shm_job_file_parse(name, SHM_NAME_SUFFIX) || shm_job_of_accounts(name);
}

static bool is_known(const struct scan *scan, uint64_t id, const char *path)
{
    const struct segment *key = &(struct segment){.id = id};
    struct segment *const *known =
        scan->known_count
            ? (struct segment *const *)bsearch((const void *)&key, scan->reader->segments.items,
                                               scan->known_count, sizeof(void *), compare_ids)
            : NULL;

    return known && strcmp((*known)->process.path, path) == 0;
}

/* `file` is NULL if the name is not that of a segment. Returns 0 or -errno. */
static int look_at(struct scan *scan, const char *name, const struct shm_file *file)
{
    telem_reader *reader = scan->reader;
    size_t first = reader->segments.count;
    char path[PATH_MAX + NAME_MAX + 2];
    telem_error failure;

    snprintf(path, sizeof(path), "%s/%s", reader->directory, name);
    if (file && is_known(scan, file->id, path))
        return 0;

    int status = segment_open(path, false, &reader->segments, &failure);
    if (!status) {
        struct segment *segment = reader_segment(reader, first);

        /* A copy beside its original would be counted twice. */
        if (file && !segment->saved && segment->id == file->id &&
            segment->process.pid == file->pid) {
            segment->job = file->job;
            segment->is_new = arrivals_is_new(reader->arrivals, file->id);
            return 0;
        }
        status =
            FAIL(&failure, -EBADMSG, "%s is a copy of a segment; give its path to read it", path);
    }
    for (; reader->segments.count > first; reader->segments.count--)
        segment_close(reader_segment(reader, reader->segments.count - 1));
    if (is_shortage(status))
        scan->status = FAIL(scan->error, status, "%s", failure.message);
    else if (status != -ENOENT)
        reader_remark(reader, failure.message, true);
    if (file && status != -ENOENT)
        arrivals_pass_over(reader->arrivals, file);
    return status;
}

static void scan_segment(struct scan *scan, const char *name, const struct shm_file *file)
{
    struct known_job *job = reader_job(scan->reader, file->job);

    if (job && pasts_hold(job, file->id))
        return;
    if (!job && !scan->all && !selection_may_mean(&scan->reader->selection, file))
        return;
    if (look_at(scan, name, file) != -ENOENT && job)
        job->listed++;
}

/* It may have been renamed since this refresh opened it. */
static void scan_unseen(struct scan *scan, const char *name, const struct shm_file *file)
{
    if (!arrivals_want(scan->reader->arrivals, file))
        return;
    for (size_t i = 0; i < scan->reader->segments.count; i++)
        if (reader_segment(scan->reader, i)->id == file->id)
            return;
    look_at(scan, name, file);
}

static bool scan_entry(const char *name, void *context)
{
    struct scan *scan = context;
    struct shm_file file;

    if (shm_file_parse(name, SHM_SEGMENT_SUFFIX, &file)) {
        scan_segment(scan, name, &file);
    } else if (shm_file_parse(name, SHM_UNSEEN_SUFFIX, &file)) {
        scan_unseen(scan, name, &file);
    } else if (shm_file_parse(name, SHM_FAILED_SUFFIX, &file)) {
        struct known_job *job = reader_job(scan->reader, file.job);

        if (job)
            job->marked_failed++;
    } else if (!is_companion(name) && scan->reader->selection.kind != TARGET_NONE) {
        look_at(scan, name, NULL);
    }
    return !scan->status;
}

int scan_directory(telem_reader *reader, int directory, bool all, telem_error *error)
{
    struct scan scan = {reader, reader->segments.count, all, error, 0};

    list_sort(&reader->segments, sizeof(void *), compare_ids);

    int status = shm_directory_each(directory, scan_entry, &scan);
    errno = -status;
    return status ? fail_system(error, "list", reader->directory) : scan.status;
}
