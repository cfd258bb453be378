#include "part.h"

#include <stdlib.h>

void part_hold_orders(struct part *part)
{
    struct catalog *catalog = part->catalog;

    part->sorted_entries = sorted_hold(catalog->order);
    part->sorted_rows = sorted_hold(catalog->row_order);
    part->distinct_count = catalog->distinct_count;
    if (catalog->order)
        part->order = (const struct entry *const *)catalog->order->items;
    if (catalog->row_order)
        part->row_order = (const struct row_entry *const *)catalog->row_order->items;
}

void part_release(struct part *part)
{
    sorted_release(part->sorted_entries);
    sorted_release(part->sorted_rows);
    catalog_release(part->catalog);
    free(part->totals.words.items);
}
