/* Holding a job, so that it counts as running and its segments are spared. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../base/error.h"
#include "absence.h"
#include "directory.h"
#include "jobs.h"
#include "shm/directory.h"
#include "shm/ledger.h"
#include "shm/run_above.h"

enum { HOLD_TRIES = 16 };

struct telem_job {
    int directory;
    int hold;
    int ledger; /* negative if there was no room for one */
    uint64_t hash;
    struct absence absence; /* from the caller's own job */
};

/* The hold gets its name only once it is locked; a sweep can take the draft, hence the tries. */
static int make_hold(telem_job *job)
{
    struct shm_file file = {(uint32_t)getpid(), (uint64_t)syscall(SYS_gettid), job->hash};
    char draft[SHM_FILE_NAME_BYTES];
    char name[SHM_FILE_NAME_BYTES];
    int status = -ENOENT;

    shm_file_name(&file, SHM_NEW_SUFFIX, draft);
    shm_job_file_name(job->hash, SHM_HOLD_SUFFIX, name);
    for (int tries = 0; (status == -ENOENT || status == -ESTALE) && tries < HOLD_TRIES; tries++) {
        job->hold = openat(job->directory, draft, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
        if (job->hold < 0)
            return -errno;
        status = shm_file_lock(job->hold);
        if (!status && renameat(job->directory, draft, job->directory, name))
            status = -errno;
        if (status) {
            unlinkat(job->directory, draft, 0);
            close(job->hold);
        }
    }
    return status;
}

static bool store_word(const telem_job *job, size_t offset, uint64_t word)
{
    return pwrite(job->ledger, &word, sizeof(word), (off_t)offset) == sizeof(word);
}

/* Before the hold, so that a reader that finds the job finds something to await it by. */
static void make_ledger(telem_job *job)
{
    job->ledger = shm_ledger_open_own(job->directory, job->hash, S_IRUSR | S_IWUSR);
    if (job->ledger < 0)
        return;

    struct shm_ledger found = shm_ledger_read(job->ledger);
    if (found.released || shm_ledger_has_old_run(job->directory, job->hash, &found)) {
        close(job->ledger);
        directory_remove_job(job->directory, job->hash);
        job->ledger = shm_ledger_open_own(job->directory, job->hash, S_IRUSR | S_IWUSR);
    }
}

/* Whoever holds the caller's own job waits for all that the caller starts. */
static int tell_callers_job(telem_job *job)
{
    const char *name = secure_getenv("TELEM_JOB");
    uint64_t outer = name && *name ? shm_job_hash(name) : 0;
    uint64_t run;

    if (outer == job->hash)
        return 0;
    if (outer && shm_job_is_held(job->directory, outer))
        return directory_link_job(job->directory, job->hash, outer);

    int directory_of_run = shm_run_above_open(&run);
    if (directory_of_run >= 0) {
        job->absence = absence_begin(directory_of_run, run);
        close(directory_of_run);
    } else if (outer) {
        job->absence = absence_begin(job->directory, outer);
    }
    return 0;
}

static int hold_job(telem_job *job, const char *path, const char *name, telem_error *error)
{
    if (!name || !*name)
        return FAIL(error, -EINVAL, "a job needs a name");
    job->hash = shm_job_hash(name);
    job->directory = directory_open(path, S_IRWXU, error);
    if (job->directory < 0)
        return job->directory;

    if (shm_job_is_held(job->directory, job->hash)) {
        close(job->directory);
        return FAIL(error, -EBUSY, "the job '%.200s' is held already; choose another name", name);
    }
    make_ledger(job);

    int status = tell_callers_job(job);
    if (!status)
        status = make_hold(job);
    /* For the past of a job that has only inner jobs. With no room for it, there is no fold. */
    if (!status && write(job->hold, name, strlen(name)) < 0)
        errno = 0;
    if (!status)
        return 0;
    absence_end(&job->absence, 0);
    if (job->ledger >= 0)
        close(job->ledger);
    close(job->directory);
    errno = -status;
    return FAIL(error, status, "cannot write in %s: %m; set TELEM_DIR to another directory", path);
}

telem_job *telem_job_hold(const char *directory, const char *name, telem_error *error)
{
    telem_job *job = calloc(1, sizeof(*job));
    char *path = directory_resolve(directory);
    int status = job && path ? hold_job(job, path, name, error) : fail_memory(error);

    free(path);
    if (!status)
        return job;
    free(job);
    return NULL;
}

static bool has_had_members(const telem_job *job)
{
    struct shm_ledger ledger = shm_ledger_read(job->ledger);

    return job->ledger < 0 || ledger.published || ledger.failed;
}

/* With those of the jobs inside it, as far as they still have their ledgers. */
static uint64_t count_members(const telem_job *job)
{
    telem_reader survey = {0};
    bool is_unsure = jobs_read_family(&survey, job->directory, job->hash) != 0 || job->ledger < 0;
    uint64_t count = is_unsure ? 1 : 0;

    for (size_t i = 0; i < survey.jobs.count; i++) {
        const struct shm_ledger *ledger = &reader_job_at(&survey, i)->ledger;

        count += shm_ledger_published(ledger) + shm_ledger_failed(ledger);
    }
    reader_release(&survey);
    return count;
}

static void end_hold(telem_job *job, bool remove)
{
    char name[SHM_FILE_NAME_BYTES];

    if (job->absence.ledger)
        absence_end(&job->absence, count_members(job));

    /* An outer job folds the released ones inside it, and looks no further than those. */
    bool is_inner = directory_hand_on_inner_jobs(job->directory, job->hash);
    bool released = remove && store_word(job, offsetof(struct shm_ledger, released), 1);

    shm_job_file_name(job->hash, SHM_HOLD_SUFFIX, name);
    unlinkat(job->directory, name, 0);
    /* A reader lets go and then looks for the release, so one of the two sees the other's step. */
    if (released && (!is_inner || has_had_members(job)))
        directory_remove_if_released(job->directory, job->hash);
    else if (released || (remove && !is_inner))
        directory_remove_job(job->directory, job->hash);
    if (job->ledger >= 0)
        close(job->ledger);
    close(job->hold);
    close(job->directory);
    free(job);
}

void telem_job_release(telem_job *job)
{
    if (job)
        end_hold(job, true);
}

void telem_job_leave(telem_job *job)
{
    if (job)
        end_hold(job, false);
}
