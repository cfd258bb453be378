/* The order in which processes are shown. */
#ifndef MODEL_PROCESSES_H
#define MODEL_PROCESSES_H

#include <telemetry/reader.h>

/*
 * The indexes of the reader's processes: those without a rank by age, then each job's by rank.
 * free() them.
 */
size_t *processes_by_rank(const telem_reader *reader, size_t *count);

/* The snapshot's process of this id or, for NULL, the newest that has this PID. Or NULL. */
const telem_process *process_of(const telem_snapshot *snapshot, const char *id, uint32_t pid);

/* Orders by job. Without one, all that have a rank go together, and the others by name. */
int processes_compare_jobs(const telem_process *left, const telem_process *right);

/* The latest moment at which it is known to have run; UINT64_MAX if it still does. */
uint64_t process_alive_ns(const telem_process *process);

/*
 * A pool ends its workers by _exit() or a signal, and nobody records why. So a worker is taken to
 * be dismissed, and not to have died, if it is a fork without a rank, or if an older process of its
 * name and rank has gone on.
 */
bool process_has_dismissed(const telem_process *parent, const telem_process *worker);

/* The same for any of the snapshot's processes as the parent. */
bool process_is_dismissed(const telem_snapshot *snapshot, const telem_process *worker);

#endif
