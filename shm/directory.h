/*
 * The directory of segments: its files' names, their liveness and their removal.
 *
 *     PID-ID-JOB.telem           a segment; ID and JOB, the hash of its job or 0, are hexadecimal
 *     PID-ID-JOB.telem.windows/  its baselines
 *     PID-ID-JOB.new             a segment whose header is not whole yet
 *     PID-ID-0.unseen            a removed segment, kept for the readers that have yet to see it
 *     0-0-0.unseen               empty: it has the time of the newest of those that was given up
 *     JOB.job                    the hold on a job
 *     JOB.ledger                 the counts of its members
 *     PID-ID-JOB.failed          empty: a member that reached neither a segment nor the ledger
 *     0-WINDOW-JOB.reset         as many bytes long as members were missing at the window's reset
 *     JOB.past                   the sum of its older ended members; see past.h
 *     0-INNER-JOB.nested         empty: the job INNER is a part of it
 *     NAME.name/                 the ledger and the rolls of a name that is being reset
 *     PID-NAME-0.forks           a byte for each fork of PID that had that name before then
 *
 * A file is live while someone has an open-file-description write lock on it. Nothing here calls
 * malloc, so that the child of a raw fork can use it. Failures are -errno.
 */
#ifndef SHM_DIRECTORY_H
#define SHM_DIRECTORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SHM_SEGMENT_SUFFIX ".telem"
#define SHM_WINDOWS_SUFFIX ".telem.windows"
#define SHM_NEW_SUFFIX ".new"
#define SHM_UNSEEN_SUFFIX ".unseen"
#define SHM_HOLD_SUFFIX ".job"
#define SHM_LEDGER_SUFFIX ".ledger"
#define SHM_FAILED_SUFFIX ".failed"
#define SHM_RESET_SUFFIX ".reset"
#define SHM_PAST_SUFFIX ".past"
#define SHM_NESTED_SUFFIX ".nested"
#define SHM_NAME_SUFFIX ".name"
#define SHM_FORKS_SUFFIX ".forks"
#define SHM_FILE_NAME_BYTES 64

struct shm_file {
    uint32_t pid;
    uint64_t id;
    uint64_t job;
};

/* Never 0, unless `job` is NULL. */
uint64_t shm_job_hash(const char *job);

void shm_file_name(const struct shm_file *file, const char *suffix, char name[SHM_FILE_NAME_BYTES]);

/* Whether `name` is exactly what shm_file_name() gives for some file and `suffix`. */
bool shm_file_parse(const char *name, const char *suffix, struct shm_file *file);

void shm_job_file_name(uint64_t job, const char *suffix, char name[SHM_FILE_NAME_BYTES]);

/* The job for which shm_job_file_name() gives `name`, or 0. */
uint64_t shm_job_file_parse(const char *name, const char *suffix);

/* The job whose ledger, failed member, reset or link to an inner job `name` is, or 0. */
uint64_t shm_job_of_accounts(const char *name);

void shm_default_directory(char path[SHM_FILE_NAME_BYTES]);

/*
 * Opens `path` or, for NULL, the default directory, which must be the user's own, closed to others'
 * writes and no symbolic link (-EPERM, -ELOOP or -ENOTDIR). With a `create_mode` it first makes the
 * last component if that is missing.
 */
int shm_directory_open(const char *path, unsigned create_mode);

/*
 * What is left to the program of a file system of `bytes`: a quarter, or 256 MiB if that is less.
 */
static inline uint64_t shm_reserve_of(uint64_t bytes)
{
    const uint64_t most = (uint64_t)256 << 20;

    return bytes / 4 < most ? bytes / 4 : most;
}

/* Calls `visit` with each name but "." and "..", until it returns false. */
int shm_directory_each(int directory, bool (*visit)(const char *name, void *context),
                       void *context);

/*
 * Makes a new file live for as long as this description is open or mapped. -ESTALE: someone who was
 * pruning took it for abandoned, so make another.
 */
int shm_file_lock(int fd);

/* 1 if it is live, else 0, or -errno. */
int shm_file_is_live(int fd);

/* Whether the file `name` is live. One that cannot be examined counts as live. */
bool shm_entry_is_live(int directory, const char *name);

/* Whether a live process has called telem_job_hold() for the job. */
bool shm_job_is_held(int directory, uint64_t job);

bool shm_file_exists(int directory, const struct shm_file *file, const char *suffix);

/* Opens the folder of the name with this hash, which is there only if the name has been reset. */
int shm_name_open(int directory, uint64_t name);

/* Removes a folder of plain files. */
void shm_folder_remove(int directory, const char *name);

/*
 * A reader awaits a segment that it has yet to see by a shared lock on this byte of the directory
 * itself. That needs no right to write, and dies with the reader.
 */
static inline int64_t shm_awaiting_byte(uint64_t id)
{
    return (int64_t)(UINT64_C(1) << 62 | id >> 2);
}

/* Whether another description of the directory awaits the segment. */
bool shm_segment_is_awaited(int directory, uint64_t id);

/* Removes a segment. One that is in no job and is awaited is only renamed, to *.unseen. */
int shm_segment_remove(int directory, const struct shm_file *file);

/* The same, and its baselines. */
int shm_file_remove(int directory, const struct shm_file *file);

#endif
