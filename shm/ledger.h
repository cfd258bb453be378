/*
 * A job's ledger: how many members it has had, so that a reader can tell when some are missing.
 *
 * A member counts itself after it has given its segment its name, and a reader takes the counts
 * before it lists the directory. So a reader that finds fewer segments than were published has
 * lost some, whatever removed them or keeps it from reading them.
 *
 * Members map the file shared, and a fork inherits the mapping: a child that has given up its
 * user, its root or its descriptors can still say that it failed. Nothing here calls malloc.
 */
#ifndef SHM_LEDGER_H
#define SHM_LEDGER_H

#include <stdbool.h>
#include <stdint.h>

#include "shm/directory.h"
#include "shm/forker.h"

/* As `newest_id`: the last members were those of an inner run, and left the job no segment. */
#define SHM_LEDGER_INNER_RUN UINT64_MAX

/* The whole file. What a shorter one lacks is zero. */
struct shm_ledger {
    uint64_t published; /* members that made a segment */
    uint64_t failed;    /* members that could not */
    uint64_t pruned;    /* not 0 once a member has pruned the directory for the job */
    uint64_t released;  /* 1 once its holder is done with the job: the last reader removes it */
    /* Of the first two, those of earlier runs that had been cleared away when another began. */
    uint64_t cleared_published;
    uint64_t cleared_failed;
    /* Only hints, so that their halves need not be in step. */
    uint64_t newest_pid; /* of the member that published last */
    uint64_t newest_id;
    struct shm_forker forker; /* of the last member that had one */
};

/* The counts of the present run. */
static inline uint64_t shm_ledger_published(const struct shm_ledger *ledger)
{
    return ledger->published > ledger->cleared_published
               ? ledger->published - ledger->cleared_published
               : 0;
}

static inline uint64_t shm_ledger_failed(const struct shm_ledger *ledger)
{
    return ledger->failed > ledger->cleared_failed ? ledger->failed - ledger->cleared_failed : 0;
}

/* Opens the user's own ledger for writing, made with `create_mode` if that is not 0; or -errno. */
int shm_ledger_open_own(int directory, uint64_t job, unsigned create_mode);

/* The same, mapped shared; or NULL. */
struct shm_ledger *shm_ledger_map(int directory, uint64_t job, unsigned create_mode);

/* A new name for the empty file that stands for a failed member. */
void shm_ledger_name_failure(uint64_t job, char name[SHM_FILE_NAME_BYTES]);

/* Counts one more member as failed: in the ledger or, if that is another user's, by a file. */
void shm_ledger_count_failed(int directory, uint64_t job);

/* Opens the ledger for reading; or -errno. */
int shm_ledger_open(int directory, uint64_t job);

struct shm_ledger shm_ledger_read(int fd);

/*
 * Whether the job has had members, nothing is left of them or their forker, and nobody holds or
 * follows it. Whoever comes then begins a new run: it removes the marks, and stores the counts.
 */
bool shm_ledger_has_old_run(int directory, uint64_t job, const struct shm_ledger *ledger);

/* Removes the files that count the job's missing members, but for the ledger itself. */
void shm_ledger_remove_marks(int directory, uint64_t job);

/* For as long as this description is open, the job's files are neither pruned nor released. */
void shm_ledger_await(int fd);

/* Whether another description awaits the job. */
bool shm_ledger_is_awaited(int fd);

#endif
