/*
 * The process that forks a pool's workers. It may never record, nor even load the library; but
 * while it lives, a pool that has no worker for the moment has not ended. Calls no malloc.
 */
#ifndef SHM_FORKER_H
#define SHM_FORKER_H

#include <stdbool.h>
#include <stdint.h>

/* All zeros is none. */
struct shm_forker {
    uint64_t pid;
    uint64_t start_ticks; /* tells it from another process with that PID */
};

/* The parent of `pid`, if it is a fork that still runs its parent's program; else none. */
struct shm_forker shm_forker_of(uint32_t pid);

/* Whether Python's multiprocessing has started the caller afresh, in place of a fork. */
bool shm_is_spawned_worker(void);

bool shm_pid_lives(uint32_t pid);

bool shm_forker_lives(struct shm_forker forker);

/* It lives, and is neither the caller nor its ancestor, which may be waiting for the caller. */
bool shm_forker_may_fork(struct shm_forker forker);

#endif
