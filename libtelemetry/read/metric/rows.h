/* Arithmetic on the rows of a breakdown. */
#ifndef READ_METRIC_ROWS_H
#define READ_METRIC_ROWS_H

#include <telemetry/reader.h>

#include "../base/arena.h"

/* What a metric points to that has rows, all of which are 0. */
extern const telem_row rows_empty[1];

static inline bool row_is_zero(const telem_row *row)
{
    return !(row->value | row->count | row->total_ns);
}

/* telem_row_compare() for qsort(). */
int rows_order(const void *left, const void *right);

/* The list of that row, which is empty if the row is 0. */
static inline telem_rows rows_of_one(const telem_row *row)
{
    return (telem_rows){row, row_is_zero(row) ? 0 : 1};
}

/* A null row with the sum of the rows. */
telem_row rows_as_null_row(telem_rows rows, bool saturating);

/* Adds one sorted list to another. False with no memory. */
bool rows_merge(struct arena *arena, telem_rows *sum, telem_rows added, bool saturating);

/*
 * Adds the rows of `added` to those that `sum` has. Where `added` has none, its tally goes to the
 * null row. False with no memory.
 */
bool rows_add(struct arena *arena, telem_metric *sum, const telem_metric *added);

/* tally_covers() for each row of `part`. `whole.at` is not NULL. */
bool rows_cover(telem_rows whole, telem_rows part);

/* Takes the rows of `earlier` from those of `metric`. False with no memory. */
bool rows_subtract(struct arena *arena, telem_metric *metric, const telem_metric *earlier);

#endif
