/*
 * The `telem run` among a process's ancestors. `env -i`, sudo and tox drop its variables, and its
 * job must then learn that it lacks the process. telem adopts its command's orphans, so it stays
 * their ancestor, and the hold that it has open tells the job and the directory. Calls no malloc.
 */
#ifndef SHM_RUN_ABOVE_H
#define SHM_RUN_ABOVE_H

#include <stdbool.h>
#include <stdint.h>

/* Whether `job`, which may be NULL, is named as the jobs of `telem run` are. */
bool shm_job_is_of_run(const char *job);

/*
 * Opens the directory of the nearest run, and stores its job. Negative if there is none, or if the
 * caller or an ancestor in between has left it, by a TELEM_JOB that is empty or names another job.
 */
int shm_run_above_open(uint64_t *job);

#endif
