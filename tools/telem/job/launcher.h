/* This telem's place among those that a launcher such as srun or mpirun has started. */
#ifndef JOB_LAUNCHER_H
#define JOB_LAUNCHER_H

#include <telemetry/reader.h>

#include "base/text.h"

/* Appends what all the job's hosts know it by, such as "@slurm-4242", if there is such a name. */
void launcher_add_name(struct text *out);

/* Whether the launcher has started others too, which it may end when this one fails. */
bool launcher_has_other_tasks(void);

/*
 * Whether this is the one that speaks for the job: the launcher's first task. Without a launcher,
 * as under ssh, it is any whose snapshot has rank 0, or no ranks.
 */
bool launcher_is_first(const telem_snapshot *snapshot);

#endif
