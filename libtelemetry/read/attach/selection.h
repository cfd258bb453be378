/* Which segments a target means. */
#ifndef READ_ATTACH_SELECTION_H
#define READ_ATTACH_SELECTION_H

#include "segment.h"
#include "shm/directory.h"

enum target_kind {
    TARGET_PID,
    TARGET_JOB,
    TARGET_NAME,
    TARGET_WORD, /* one of the above, once something matches it */
    TARGET_ONLY, /* the only candidate, whose name it then becomes */
    TARGET_ALL,
    TARGET_FILE,
    TARGET_NONE /* nothing but the members of the reader's jobs */
};

struct selection {
    enum target_kind kind;
    char *text;               /* without its prefix */
    uint64_t rank;            /* TELEM_UNKNOWN: any */
    uint64_t newest_start_ns; /* of all that it has matched, on the wall clock */
};

/* Whether the target begins with pid:, job: or name:. */
bool selection_has_prefix(const char *target);

/* Returns 0 or -errno. Release `text` with free(). */
int selection_parse(struct selection *selection, const char *target, unsigned flags,
                    telem_error *error);

/* For a file of none of the reader's jobs: false if its name shows that it is not meant. */
bool selection_may_mean(const struct selection *selection, const struct shm_file *file);

/* Sets `wanted` in each of the segments, which come oldest first. Returns how many, or -errno. */
int selection_apply(struct selection *selection, struct segment *const *segments, size_t count,
                    telem_error *error);

/* Fails with -ESRCH, and says what there is instead. */
int selection_fail_unmatched(const struct selection *selection, struct segment *const *segments,
                             size_t count, const char *directory, telem_error *error);

#endif
