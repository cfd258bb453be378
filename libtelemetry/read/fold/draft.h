/* A new past while it is being written: its file, and the baselines of its images. */
#ifndef READ_FOLD_DRAFT_H
#define READ_FOLD_DRAFT_H

#include "../attach/reader.h"
#include "shm/past.h"

struct draft {
    int directory;
    const char *directory_path;
    uint64_t job;
    const char *job_name;
    int fd;
    struct stat like; /* its owner and mode */
    struct scratch *scratch;
    const struct shm_past *list; /* for the first image; NULL after that */
};

/*
 * Appends the image that sums `segments`, which are mapped and of one rank, and makes its
 * baselines. `earlier` is the one among them that it replaces, or NULL. Returns 0 or -errno.
 */
int draft_add_image(struct draft *draft, struct segment *const *segments, size_t count,
                    struct segment *earlier);

#endif
