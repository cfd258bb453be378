#include "known_cells.h"

#include "lanes.h"

static struct list *list_of_lane(struct catalog *catalog, uint32_t lane)
{
    while (catalog->known_cells.count <= lane)
        if (!list_append(&catalog->known_cells, &(struct list){0}, sizeof(struct list)))
            return NULL;
    return (struct list *)catalog->known_cells.items + lane;
}

static void reverse(struct cell_link *links, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        struct cell_link first = links[i];

        links[i] = links[count - 1 - i];
        links[count - 1 - i] = first;
    }
}

const struct list *known_cells_sync(struct segment *segment, uint32_t lane)
{
    struct list *known = list_of_lane(segment->catalog, lane);

    if (!known)
        return NULL;

    size_t old_count = known->count;
    shm_ref newest = old_count ? ((struct cell_link *)known->items)[old_count - 1].ref : 0;
    /* Acquire: a cell, and all older ones, must not be seen half made. */
    shm_ref ref = load_acquire(&lane_at(segment, lane)->cells);

    while (ref > newest) {
        struct cell_link link;

        if (!cell_follow(segment, &ref, &link) || !list_append(known, &link, sizeof(link))) {
            known->count = old_count;
            return NULL;
        }
    }
    if (known->count > old_count)
        reverse((struct cell_link *)known->items + old_count, known->count - old_count);
    return known;
}
