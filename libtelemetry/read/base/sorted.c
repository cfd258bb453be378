#include "sorted.h"

#include <stdlib.h>
#include <string.h>

struct sorted *sorted_hold(struct sorted *sorted)
{
    if (sorted)
        __atomic_fetch_add(&sorted->references, 1, __ATOMIC_RELAXED);
    return sorted;
}

void sorted_release(struct sorted *sorted)
{
    /* Acquire and release: whoever frees it must come after every other thread's last use. */
    if (sorted && __atomic_sub_fetch(&sorted->references, 1, __ATOMIC_ACQ_REL) == 0)
        free(sorted);
}

/* The new ones lie at the end of `next`, sorted. Each is read before its place is written. */
static void merge_in(struct sorted *next, const struct sorted *old,
                     int (*compare)(const void *, const void *))
{
    size_t added = old->count;
    size_t kept = 0;

    for (size_t place = 0; kept < old->count; place++) {
        if (added < next->count &&
            compare((const void *)&next->items[added], (const void *)&old->items[kept]) < 0)
            next->items[place] = next->items[added++];
        else
            next->items[place] = old->items[kept++];
    }
}

bool sorted_update(struct sorted **sorted, const struct list *all,
                   int (*compare)(const void *, const void *))
{
    size_t old_count = sorted_count(*sorted);

    if (all->count == old_count)
        return true;

    struct sorted *next = malloc(sizeof(*next) + all->count * sizeof(void *));
    if (!next)
        return false;
    next->references = 1;
    next->count = all->count;

    struct list added = {(void *)&next->items[old_count], all->count - old_count, 0};
    memcpy(added.items, (const void *)((void **)all->items + old_count),
           added.count * sizeof(void *));
    list_sort(&added, sizeof(void *), compare);
    if (*sorted)
        merge_in(next, *sorted, compare);
    sorted_release(*sorted);
    *sorted = next;
    return true;
}
