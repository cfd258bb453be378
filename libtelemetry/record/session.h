/* Recording sessions. */
#ifndef RECORD_SESSION_H
#define RECORD_SESSION_H

#include "process.h"

/* Begins a session for all threads. False, with the cause counted, if it fails. Needs the lock. */
bool session_add(struct process *process, const char *label, uint64_t start_ns);

#endif
