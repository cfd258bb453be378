/* This process's entry in its job's ledger. A fork inherits the ledger, and makes its own entry. */
#ifndef RECORD_JOB_H
#define RECORD_JOB_H

#include <telemetry/telemetry.h>

#include "shm/directory.h"

/*
 * Maps the ledger of the job that `options` name, if any and as far as it can; without `create`,
 * only one that exists. Needs the process's lock.
 */
void job_join(const telem_options *options, bool create);

bool job_is_joined(void);

/*
 * Whether this process should remove what ended processes have left. That lists the directory, so
 * of a job's members only the first does, and a few of those that follow a failure.
 */
bool job_turn_to_prune(void);

/* Counts this process, once its segment has its name. */
void job_count_published(const struct shm_file *file);

/* Counts this process as one that has no segment. `options` may be NULL. */
void job_count_failed(const telem_options *options);

/* Counts this process as missing from the `telem run` that it is under, unless it is a member. */
void job_count_if_astray(const telem_options *options, const struct shm_file *file);

#endif
