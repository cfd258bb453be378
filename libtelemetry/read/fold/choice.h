/* Which of a job's members are folded. */
#ifndef READ_FOLD_CHOICE_H
#define READ_FOLD_CHOICE_H

#include "../attach/reader.h"

/* Each takes a mapping, and resets wait meanwhile. */
enum { CHOICE_MOST_AT_ONCE = 8192 };

struct fold_limits {
    size_t kept;      /* the newest ended members */
    size_t kept_dead; /* and beyond those, the newest that had no orderly exit */
    size_t fewest;    /* a fold of fewer is not worth its cost */
    bool only_if_running;
    bool spares_ranks; /* the first member of each rank, which is the rank's own process */
};

/*
 * Sets `wanted` in the members of `survey` that are to be folded, and `is_absorbed` in the inner
 * jobs that go whole. Its first job is the one to fold. Returns how many members.
 */
size_t choice_make(telem_reader *survey, int directory, const struct fold_limits *limits);

#endif
