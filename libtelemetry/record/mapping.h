/*
 * The segment in the process's address space, of which it takes only about what it uses: mlockall()
 * counts every page that is mapped, also one that is never touched.
 *
 * A mapping cannot grow in place, for what follows it may be taken, and it cannot move, for threads
 * hold pointers into it. So the file is mapped again, at twice the size. Each of these views starts
 * at the header and stays for good. A pointer is into any of them, and a reference is good in the
 * newest. Views are copies of a seed of one page, so they need no descriptor and no path.
 */
#ifndef RECORD_MAPPING_H
#define RECORD_MAPPING_H

#include <stddef.h>

#include "shm/order.h"

#define MAPPING_FIRST_BYTES ((size_t)64 << 10)
#define MAPPING_MAX_VIEWS 20 /* which reach past the largest segment */

struct view {
    char *start;
    size_t bytes;
};

struct mapping {
    char *newest;
    void *seed; /* NULL if the one view is the whole file */
    size_t file_bytes;
    unsigned view_count;
    struct view views[MAPPING_MAX_VIEWS];
};

/* Makes the first view, none of it accessible. Failures are -errno. */
int mapping_open(struct mapping *mapping, int fd, size_t file_bytes);

/* Makes the newest view reach to `end`. Its first `used` bytes are accessible. Needs the lock. */
int mapping_extend(struct mapping *mapping, size_t used, size_t end);

void mapping_close(struct mapping *mapping);

/* It reaches every object that the caller has made, or has found published. */
static inline char *mapping_newest(const struct mapping *mapping)
{
    /* Acquire: a view must not be used before it is accessible. */
    return load_acquire(&mapping->newest);
}

/* Any thread, without the lock: views up to the object's were made before it, and never change. */
size_t mapping_offset(const struct mapping *mapping, const void *object);

#endif
