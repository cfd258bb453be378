/* A growable array of pointers. It starts as {0}; release it with free(list.at). */
#ifndef BASE_LIST_H
#define BASE_LIST_H

#include <stdlib.h>

#include "base/memory.h"

struct list {
    void **at;
    size_t count;
    size_t capacity;
};

static inline void list_add(struct list *list, const void *item)
{
    list->at = (void **)memory_reserve(list->at, &list->capacity, list->count + 1, sizeof(void *));
    list->at[list->count++] = (void *)item;
}

/* `compare` gets pointers to two of the pointers. */
static inline void list_sort(struct list *list, int (*compare)(const void *, const void *))
{
    if (list->count)
        qsort(list->at, list->count, sizeof(void *), compare);
}

/* Also frees the items. */
static inline void list_free_all(struct list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->at[i]);
    free(list->at);
    *list = (struct list){0};
}

#endif
