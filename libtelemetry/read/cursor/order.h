/* Puts a batch in time order, in time proportional to its length. */
#ifndef READ_CURSOR_ORDER_H
#define READ_CURSOR_ORDER_H

#include <stdint.h>

#include "../base/arena.h"

/* Where a record of the batch is. */
struct place {
    uint64_t time_ns;
    uint32_t decoded; /* by its index in the batch */
    uint32_t offset;  /* in words, into the copy of its ring */
};

/* Sorts `places` by time, and those of equal time by `compare`. */
void places_sort(struct list *places, int (*compare)(const void *, const void *, void *context),
                 void *context);

#endif
