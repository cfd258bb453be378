/* A sorted array of pointers that never changes, so that threads can share it. */
#ifndef READ_BASE_SORTED_H
#define READ_BASE_SORTED_H

#include "arena.h"

/* NULL is an empty one. */
struct sorted {
    unsigned references;
    size_t count;
    const void *items[];
};

static inline size_t sorted_count(const struct sorted *sorted)
{
    return sorted ? sorted->count : 0;
}

/* Any thread. */
struct sorted *sorted_hold(struct sorted *sorted);
void sorted_release(struct sorted *sorted);

/*
 * Replaces `*sorted`, which has the first pointers of `all`, with one that has the rest too.
 * `compare` is as for qsort(). False with no memory.
 */
bool sorted_update(struct sorted **sorted, const struct list *all,
                   int (*compare)(const void *, const void *));

#endif
