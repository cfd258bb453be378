/* The folds that one read of the follower finds, and what they mean for its members. */
#ifndef MODEL_FOLDS_H
#define MODEL_FOLDS_H

#include "libtelemetry/plumbing/grown_pasts.h"
#include "model/member.h"

/* The pasts that have grown. All zero is none. */
struct folds {
    struct grown_past *pasts;
    size_t capacity;
    struct list members; /* one for each past; NULL if it could not be read */
};

/* `listed` is the reader's, and `member` NULL if the past could not be read. */
void folds_add(struct folds *folds, const telem_process *listed, struct member *member,
               uint64_t gained);

/* Sets `went_into` or else `awaits_past` in each member that was folded. */
void folds_trace(struct folds *folds, struct member *const *members, size_t count);

/* Call it once the members have handed on their marks. It frees the folds. */
void folds_finish(struct folds *folds);

#endif
