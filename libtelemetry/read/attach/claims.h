/*
 * Keeps the resets of a job and its folds apart. A fold copies baselines, so a reset beside it
 * would be reported twice. Resets go on beside each other, and plain snapshots take no claim.
 *
 * A claim is a shared lock on one byte of the directory itself, so it needs no file and dies with
 * its holder. Each side sets its own byte and then looks at the other's, so that one of two at
 * least sees the other. A reset then gives way, and a fold waits.
 */
#ifndef READ_ATTACH_CLAIMS_H
#define READ_ATTACH_CLAIMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* `directory` is a description of the caller's own. Returns 0, or -ETIMEDOUT after LOCK_SECONDS. */
int claims_take_for_reset(int directory, const uint64_t *jobs, size_t count);

/* False if another fold has the job, or resets do not end within a moment. Release either way. */
bool claims_take_for_fold(int directory, uint64_t job);

/* Closing is not enough if a fork has copied the descriptor. */
void claims_release(int directory);

#endif
