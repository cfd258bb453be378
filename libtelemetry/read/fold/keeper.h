/* A thread that folds for a reader, whose own readings may be far apart. */
#ifndef READ_FOLD_KEEPER_H
#define READ_FOLD_KEEPER_H

#include <stdint.h>

struct keeper;

/* `directory` must outlive it; `job` is as for fold_if_due(). NULL if no thread can be had. */
struct keeper *keeper_start(const char *directory, uint64_t job);

void keeper_follow(struct keeper *keeper, uint64_t job);

/* Waits for a fold that is under way. NULL is ignored. */
void keeper_stop(struct keeper *keeper);

#endif
