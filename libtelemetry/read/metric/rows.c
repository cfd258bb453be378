#include "rows.h"

#include <stdlib.h>

#include "metric.h"

enum {
    LAUNCHED = 1 << TELEM_KIND_KERNEL | 1 << TELEM_KIND_OP,
    LOCATED = 1 << TELEM_KIND_COUNTER | 1 << TELEM_KIND_TIMER,
    ALL_BUT_GAUGES = LOCATED | LAUNCHED,
};

static const telem_breakdown breakdowns[TELEM_BREAKDOWNS] = {
    [TELEM_BY_SPAN] = {"span", "by_span", ALL_BUT_GAUGES, .has_path = true},
    [TELEM_BY_SHAPE] = {"shape", "by_shape", LAUNCHED, .has_shape = true},
    [TELEM_BY_SITE] = {"site", "by_site", LOCATED, .has_path = true, .has_site = true},
};

const telem_row rows_empty[1];

const telem_breakdown *telem_breakdown_of(telem_by by)
{
    return (unsigned)by < TELEM_BREAKDOWNS ? &breakdowns[by] : NULL;
}

int telem_row_compare(const telem_row *left, const telem_row *right)
{
    int order = COMPARE(left->is_null, right->is_null);

    for (size_t i = 0; !order && i < left->depth && i < right->depth; i++)
        order = text_compare(left->path[i], right->path[i]);
    if (!order)
        order = COMPARE(left->depth, right->depth);
    for (size_t i = 0; !order && i < left->shape_count && i < right->shape_count; i++) {
        order = text_compare(left->shape[i].key, right->shape[i].key);
        if (!order)
            order = COMPARE(left->shape[i].value, right->shape[i].value);
    }
    if (!order)
        order = COMPARE(left->shape_count, right->shape_count);
    if (!order && left->site && right->site)
        return text_compare(left->site, right->site);
    return order ? order : COMPARE(!left->site, !right->site);
}

int rows_order(const void *left, const void *right)
{
    return telem_row_compare(left, right);
}

/* `room` holds the rows of both. */
static telem_rows add_lists(telem_rows sum, telem_rows added, bool saturating, telem_row *room)
{
    size_t count = 0;
    size_t own = 0;

    for (size_t i = 0; i < added.count; i++) {
        telem_row row = added.at[i];

        while (own < sum.count && telem_row_compare(&sum.at[own], &row) < 0)
            room[count++] = sum.at[own++];
        if (own < sum.count && telem_row_compare(&sum.at[own], &row) == 0)
            tally_add(&row.tally, &sum.at[own++].tally, saturating);
        room[count++] = row;
    }
    while (own < sum.count)
        room[count++] = sum.at[own++];
    return (telem_rows){room, count};
}

bool rows_merge(struct arena *arena, telem_rows *sum, telem_rows added, bool saturating)
{
    telem_row *room = arena_alloc(arena, sum->count + added.count, sizeof(*room));

    if (room)
        *sum = add_lists(*sum, added, saturating, room);
    return room != NULL;
}

telem_row rows_as_null_row(telem_rows rows, bool saturating)
{
    telem_row sum = {.is_null = true};

    for (size_t i = 0; i < rows.count; i++)
        tally_add(&sum.tally, &rows.at[i].tally, saturating);
    return sum;
}

/* A metric gets its rows by site with its first site. Until then, all of it had none. */
static telem_rows sites_of(const telem_metric *metric, telem_row *room)
{
    if (metric->by[TELEM_BY_SITE].at || !metric->by[TELEM_BY_SPAN].at)
        return metric->by[TELEM_BY_SITE];
    *room = rows_as_null_row(metric->by[TELEM_BY_SPAN], metric->saturating);
    return rows_of_one(room);
}

bool rows_add(struct arena *arena, telem_metric *sum, const telem_metric *added)
{
    const telem_row whole = {.is_null = true, .tally = added->tally};
    telem_row without_site;

    if (added->by_site)
        sum->by[TELEM_BY_SITE] = sites_of(sum, &without_site);
    for (telem_by by = 0; by < TELEM_BREAKDOWNS; by++) {
        telem_rows rows = added->by[by].at ? added->by[by] : rows_of_one(&whole);

        if (sum->by[by].at && !rows_merge(arena, &sum->by[by], rows, sum->saturating)) {
            sum->by[TELEM_BY_SITE] = (telem_rows){0};
            return false;
        }
    }
    return true;
}

bool rows_cover(telem_rows whole, telem_rows part)
{
    for (size_t i = 0; i < part.count; i++) {
        const telem_row *row = &part.at[i];
        const telem_row *found = bsearch(row, whole.at, whole.count, sizeof(*row), rows_order);

        if (!found || !tally_covers(&found->tally, &row->tally))
            return false;
    }
    return true;
}

/* `room` holds the rows of `later`. */
static telem_rows subtract_list(telem_rows later, telem_rows earlier, bool saturating,
                                telem_row *room)
{
    size_t count = 0;
    size_t old = 0;

    for (size_t i = 0; i < later.count; i++) {
        telem_row row = later.at[i];

        while (old < earlier.count && telem_row_compare(&earlier.at[old], &row) < 0)
            old++;
        if (old < earlier.count && telem_row_compare(&earlier.at[old], &row) == 0)
            tally_subtract(&row.tally, &earlier.at[old].tally, saturating);
        if (!row_is_zero(&row))
            room[count++] = row;
    }
    return (telem_rows){room, count};
}

bool rows_subtract(struct arena *arena, telem_metric *metric, const telem_metric *earlier)
{
    for (telem_by by = 0; by < TELEM_BREAKDOWNS; by++) {
        telem_rows *rows = &metric->by[by];
        telem_rows taken = earlier->by[by];
        telem_row without_site;

        if (by == TELEM_BY_SITE && rows->at && rows_cover(*rows, sites_of(earlier, &without_site)))
            taken = sites_of(earlier, &without_site);
        /* Rows that only the later one has cannot be shared out over time. */
        if (!rows->at || !taken.at) {
            *rows = (telem_rows){0};
            continue;
        }

        telem_row *room = arena_alloc(arena, rows->count, sizeof(*room));
        if (!room)
            return false;
        *rows = subtract_list(*rows, taken, metric->saturating, room);
    }
    return true;
}
