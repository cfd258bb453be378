/* A window's baseline of this one count is the length of a sparse file, which needs no room. */
#include "dropped.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "../base/error.h"
#include "arrivals.h"
#include "reader.h"
#include "shm/directory.h"

struct dropped_reset {
    struct dropped_reset *next;
    uint64_t missing;
    char path[PATH_MAX + SHM_FILE_NAME_BYTES];
};

/*
 * Describes a reset of the job's window, and returns how many it would take out of it. A missing
 * member may be of any rank, so each rank that is selected has a baseline of its own.
 */
static uint64_t describe(const telem_reader *reader, const struct known_job *job,
                         const char *window, struct dropped_reset *reset)
{
    struct shm_file file = {(uint32_t)(reader->selection.rank + 1), shm_job_hash(window),
                            job->hash};
    char name[SHM_FILE_NAME_BYTES];
    struct stat baseline;
    uint64_t gone = job->missing - job->may_run;

    if (!gone || !window || !reader->directory)
        return gone;
    shm_file_name(&file, SHM_RESET_SUFFIX, name);
    snprintf(reset->path, sizeof(reset->path), "%s/%s", reader->directory, name);
    reset->missing = gone;
    if (lstat(reset->path, &baseline) || !S_ISREG(baseline.st_mode))
        return gone;
    return gone > (uint64_t)baseline.st_size ? gone - (uint64_t)baseline.st_size : 0;
}

uint64_t dropped_processes(const telem_reader *reader, const char *window)
{
    const struct known_job *jobs = reader->jobs.items;
    struct dropped_reset unused;
    uint64_t sum = shm_saturating_sum(reader->added_dropped, reader->copies.dropped_processes);

    sum = shm_saturating_sum(sum, arrivals_have_loss(reader->arrivals));
    for (size_t i = 0; i < reader->jobs.count; i++)
        sum =
            shm_saturating_sum(sum, jobs[i].may_run + describe(reader, &jobs[i], window, &unused));
    return sum;
}

uint64_t telem_reader_dropped_processes(const telem_reader *reader)
{
    return dropped_processes(reader, NULL);
}

void telem_reader_add_dropped_processes(telem_reader *reader, uint64_t count)
{
    reader->added_dropped = shm_saturating_sum(reader->added_dropped, count);
}

bool dropped_note(const telem_reader *reader, const char *window, struct arena *arena,
                  struct dropped_reset **reset)
{
    const struct known_job *jobs = reader->jobs.items;

    *reset = NULL;
    for (size_t i = 0; reader->directory && window && i < reader->jobs.count; i++) {
        struct dropped_reset added;

        added.next = *reset;
        if (describe(reader, &jobs[i], window, &added) &&
            !(*reset = arena_copy(arena, &added, 1, sizeof(added))))
            return false;
    }
    return true;
}

int dropped_commit(const struct dropped_reset *reset, telem_error *error)
{
    int status = 0;

    for (; !status && reset; reset = reset->next) {
        int fd = open(reset->path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0660);

        if (fd < 0 || ftruncate(fd, (off_t)reset->missing))
            status = fail_system(error, "write", reset->path);
        if (fd >= 0)
            close(fd);
    }
    return status;
}
