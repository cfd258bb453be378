/*
 * The segments that were removed before some reader had seen them: see shm_segment_remove(). That
 * reader may be stopped, so only so many wait for it. Nothing here calls malloc.
 */
#ifndef SHM_UNSEEN_H
#define SHM_UNSEEN_H

#include <stdint.h>
#include <time.h>

/* Removes those that no reader awaits, and gives up those beyond the limits. */
void shm_unseen_prune(int directory);

/* Gives up all of them, and returns the bytes freed. */
uint64_t shm_unseen_give_up(int directory);

/* When one that was awaited was last given up, or 0. */
time_t shm_unseen_lost_at(int directory);

#endif
