/* A private array of numbers that grows to the highest index in use, and is 0 elsewhere. */
#ifndef RECORD_ARRAY_H
#define RECORD_ARRAY_H

#include <string.h>

#include "process.h"

#define ARRAY_FIRST_COUNT 32

struct array {
    uint32_t *items;
    uint32_t count;
};

static inline uint32_t array_get(const struct array *array, uint32_t index)
{
    return likely(index < array->count) ? array->items[index] : 0;
}

/* The item's place, or NULL with the cause counted. Needs the lock. */
static inline uint32_t *array_reach(struct process *process, struct array *array, uint32_t index)
{
    if (index >= array->count) {
        uint32_t count = index < ARRAY_FIRST_COUNT ? ARRAY_FIRST_COUNT : 2 * index;
        uint32_t *items = process_alloc(process, count * sizeof *items);

        if (!items)
            return NULL;
        if (array->count)
            memcpy(items, array->items, array->count * sizeof *items);
        *array = (struct array){items, count};
    }
    return &array->items[index];
}

#endif
