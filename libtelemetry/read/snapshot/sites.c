#include "sites.h"

#include "../metric/metric.h"

/* Rows by site are sorted by path first, so those of one path are neighbours. */
static telem_rows sum_by_path(telem_rows sites, bool saturating, telem_row *room)
{
    size_t count = 0;

    for (size_t i = 0; i < sites.count; i++) {
        telem_row row = sites.at[i];

        row.site = NULL;
        if (count && telem_row_compare(&room[count - 1], &row) == 0)
            tally_add(&room[count - 1].tally, &row.tally, saturating);
        else
            room[count++] = row;
    }
    return (telem_rows){room, count};
}

bool sites_share_out(struct arena *arena, telem_metric *metric)
{
    telem_rows *spans = &metric->by[TELEM_BY_SPAN];
    telem_rows *sites = &metric->by[TELEM_BY_SITE];
    telem_row unknown = rows_as_null_row(*spans, metric->saturating);
    telem_row *room = arena_alloc(arena, sites->count + 1, sizeof(*room));

    return room &&
           rows_merge(arena, spans, sum_by_path(*sites, metric->saturating, room),
                      metric->saturating) &&
           rows_merge(arena, sites, rows_of_one(&unknown), metric->saturating);
}
