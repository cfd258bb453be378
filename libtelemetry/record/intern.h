/* Strings in the segment. Each call returns 0, with the cause counted, if it fails. */
#ifndef RECORD_INTERN_H
#define RECORD_INTERN_H

#include "process.h"

/* The one copy of `text`. Takes the lock only at the string's first use. */
shm_ref intern(struct process *process, const char *text);

/* The same, for a caller that holds the lock. */
shm_ref intern_locked(struct process *process, const char *text);

/* A copy that is not shared. Needs the lock. */
shm_ref intern_copy(struct process *process, const char *text);

#endif
