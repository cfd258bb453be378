/* The producer's side of the slots in which readers see the open detached spans. */
#ifndef RECORD_DETACHED_H
#define RECORD_DETACHED_H

#include "shm/detached.h"
#include "thread.h"

/* A free slot for a span that this thread begins; or NULL, with the error counted. */
struct shm_detached_slot *detached_take_slot(struct thread *thread);

/*
 * Closes the slot, and gives it back to the thread that it came from. Wait-free. `thread` is the
 * caller, or NULL if that has no lane. Does nothing if the slot holds the span `id` no more.
 */
void detached_free_slot(struct thread *thread, struct shm_detached_slot *slot, uint64_t id);

/* The reference of the id in the slot of the open span `id`, or 0. It searches every slot. */
shm_ref detached_find(struct process *process, uint64_t id);

#endif
