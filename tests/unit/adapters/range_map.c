#include "common/range_map.h"

#include <criterion/criterion.h>
#include <stdlib.h>

static struct range *put(struct range_map *map, uint64_t first, uint64_t last)
{
    struct range *item = malloc(sizeof(*item));

    if (!item)
        abort();
    *item = (struct range){first, last};
    cr_assert(range_map_put(map, item));
    return item;
}

Test(range_map, finds_an_item_by_any_key_within_it)
{
    struct range_map map = {0};
    struct range *item = put(&map, 10, 19);

    cr_assert_null(range_map_find(&map, 9));
    cr_assert_eq(range_map_find(&map, 10), item);
    cr_assert_eq(range_map_find(&map, 19), item);
    cr_assert_null(range_map_find(&map, 20));
    free(range_map_take(&map, 15));
    cr_assert_null(range_map_find(&map, 10));
}

Test(range_map, an_item_replaces_all_that_it_overlaps)
{
    struct range_map map = {0};
    struct range *item;

    put(&map, 10, 19);
    put(&map, 20, 29);
    item = put(&map, 15, 24);
    cr_assert_null(range_map_find(&map, 10));
    cr_assert_null(range_map_find(&map, 29));
    cr_assert_eq(range_map_take(&map, 20), item);
    free(item);
}
