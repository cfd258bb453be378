/* Starting the process's recording at its first call, and ending it at exit. */
#ifndef RECORD_START_H
#define RECORD_START_H

#include "process.h"

/* Never NULL. */
extern HIDDEN struct process *process_state;

struct process *process_start(void);

/* Whether this process, or one that it was forked from, has set out to make a segment. */
bool process_has_recorded(void);

/* The process, started if need be, or NULL if nothing is exported. */
static inline struct process *process_running(void)
{
    /* Acquire, both: a thread that finds the process running must find its segment. */
    struct process *process = load_acquire(&process_state);
    uint32_t phase = load_acquire(&process->phase);

    if (likely(phase == PROCESS_RUNNING))
        return process;
    return phase == PROCESS_FAILED ? NULL : process_start();
}

/* As process_running(), but NULL too if it has not started. */
static inline struct process *process_if_running(void)
{
    /* Acquire, both: as above. */
    struct process *process = load_acquire(&process_state);

    return load_acquire(&process->phase) == PROCESS_RUNNING ? process : NULL;
}

/* For calls that return a status: being switched off is no failure. */
static inline int process_status_unless_off(void)
{
    int status = telem_status();

    return status == -ECANCELED ? 0 : status;
}

#endif
