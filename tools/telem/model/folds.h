/*
 * Works out which members went into which past at one read. A reader does not say: they leave its
 * list at the refresh at which their past has grown.
 */
#ifndef MODEL_FOLDS_H
#define MODEL_FOLDS_H

#include "model/member.h"

/* The pasts that have grown. All zero is none. */
struct folds {
    struct grown_past *pasts;
    size_t count;
    size_t capacity;
};

/* `listed` is the reader's, and `member` NULL if the past could not be read. */
void folds_add(struct folds *folds, const telem_process *listed, struct member *member,
               uint64_t gained);

/* Sets `went_into` or else `awaits_past` in each member that was folded. */
void folds_trace(struct folds *folds, struct member *const *members, size_t count);

/* Call it once the members have handed on their marks. It frees the folds. */
void folds_finish(struct folds *folds);

#endif
