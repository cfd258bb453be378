/* Finds items by an address or id within their range. Every call needs process_lock() held. */
#ifndef ADAPTERS_COMMON_RANGE_MAP_H
#define ADAPTERS_COMMON_RANGE_MAP_H

#include <stdbool.h>
#include <stdint.h>

/* The first member of an item, which comes from malloc(). */
struct range {
    uint64_t first;
    uint64_t last;
};

struct range_map {
    void *root;
};

/* Takes the item over and frees those that it overlaps. Without memory, frees it and is false. */
bool range_map_put(struct range_map *map, struct range *item);

/* The item whose range holds `key`, or NULL. */
void *range_map_find(struct range_map *map, uint64_t key);

/* The same, but the item leaves the map and is the caller's to free. */
void *range_map_take(struct range_map *map, uint64_t key);

#endif
