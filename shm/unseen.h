/*
 * The segments that were removed before some reader had seen them: see shm_segment_remove(). That
 * reader may be stopped, so only so many wait for it. Nothing here calls malloc.
 */
#ifndef SHM_UNSEEN_H
#define SHM_UNSEEN_H

#include <stdint.h>

/* Removes those that no reader awaits, and gives up the oldest if too many are left. */
void shm_unseen_prune(int directory);

/* Gives up all of them, and returns the bytes freed. */
uint64_t shm_unseen_give_up(int directory);

/*
 * When the newest of those that were given up had been renamed, in real time; or 0. A reader that
 * began a listing later has seen them all.
 */
uint64_t shm_unseen_newest_lost_ns(int directory);

#endif
