/*
 * Folding: adding a job's older ended members into its past, so that the job costs no more as it
 * ages. shm/past.h says why a reader that is killed at any step loses and doubles nothing.
 *
 * A fold that cannot be done, for want of the right or the room, changes nothing and says nothing:
 * the members stay as they are.
 */
#ifndef READ_FOLD_FOLD_H
#define READ_FOLD_FOLD_H

#include <stdint.h>

#define FOLD_ALL_JOBS UINT64_MAX

struct fold_result {
    uint64_t removed_count; /* segments */
    uint64_t removed_bytes;
};

/* Folds the job with this hash, or none for 0, if enough members have ended to be worth it. */
struct fold_result fold_if_due(const char *directory, uint64_t job);

/* Folds every job that runs, however little that frees. */
struct fold_result fold_all_now(const char *directory);

#endif
