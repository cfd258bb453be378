#include "common/range_map.h"

#include <search.h>
#include <stdlib.h>

#include "common/adapter.h"

/* Ranges that overlap are equal. */
static int compare_ranges(const void *left_item, const void *right_item)
{
    const struct range *left = left_item;
    const struct range *right = right_item;

    return (left->first > right->last) - (left->last < right->first);
}

bool range_map_put(struct range_map *map, struct range *item)
{
    for (;;) {
        struct range **found = tsearch(item, &map->root, compare_ranges);

        if (!found) {
            free(item);
            adapter_count_errors("no_memory", 1);
            return false;
        }
        if (*found == item)
            return true;
        /* The item was not added, since it overlaps this one. */
        free(range_map_take(map, (*found)->first));
    }
}

void *range_map_find(struct range_map *map, uint64_t key)
{
    struct range point = {key, key};
    struct range **found = tfind(&point, &map->root, compare_ranges);

    return found ? *found : NULL;
}

void *range_map_take(struct range_map *map, uint64_t key)
{
    struct range *item = range_map_find(map, key);

    if (item)
        tdelete(item, &map->root, compare_ranges);
    return item;
}
