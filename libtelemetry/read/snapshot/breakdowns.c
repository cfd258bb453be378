/*
 * Each process gives a sorted list of the rows that gained, since its catalog keeps them in order.
 * The lists are merged in pairs, adding up equal rows, and the result is cut up among the metrics.
 */
#include "breakdowns.h"

#include <stdlib.h>
#include <string.h>

#include "../metric/metric.h"
#include "sites.h"

struct placed_row {
    telem_metric *metric; /* of the snapshot */
    telem_by by;
    telem_row row;
};

static int compare_placed(const void *left_item, const void *right_item)
{
    const struct placed_row *left = left_item;
    const struct placed_row *right = right_item;

    if (left->metric != right->metric)
        return COMPARE(left->metric, right->metric);
    if (left->by != right->by)
        return COMPARE(left->by, right->by);
    return telem_row_compare(&left->row, &right->row);
}

static void add_to(struct placed_row *sum, const telem_row *row)
{
    tally_add(&sum->row.tally, &row->tally, sum->metric->saturating);
}

/* Equal rows of one process come of several handles of a kernel, or timers of one name. */
static void add_up_neighbours(struct list *list)
{
    struct placed_row *rows = list->items;
    size_t kept = 0;

    for (size_t i = 0; i < list->count; i++) {
        if (kept && compare_placed(&rows[kept - 1], &rows[i]) == 0)
            add_to(&rows[kept - 1], &rows[i].row);
        else
            rows[kept++] = rows[i];
    }
    list->count = kept;
}

/* The entry's metric. That is mostly the one after `previous`, which may be NULL. */
static telem_metric *find_metric(telem_snapshot *snapshot, telem_metric *previous,
                                 const struct entry *entry)
{
    const telem_metric *end = (telem_metric *)snapshot->metrics.items + snapshot->metrics.count;
    telem_metric wanted;

    entry_metric(entry, &wanted);
    if (previous && previous + 1 < end && telem_metric_compare(previous + 1, &wanted) == 0)
        return previous + 1;
    return (telem_metric *)telem_snapshot_lookup(snapshot, &wanted);
}

/* Adds a null row for what the process has in no row, and sorts the list again. */
static bool list_unsplit(telem_snapshot *snapshot, const struct interval *interval,
                         struct list *list)
{
    telem_metric *metric = NULL;

    for (size_t i = 0; i < interval->part->totals.head.metric_count; i++) {
        const struct entry *entry = interval->part->order[i];

        metric = find_metric(snapshot, metric, entry);
        for (telem_by by = 0; by < TELEM_BREAKDOWNS; by++) {
            if (!metric->by[by].at || by == TELEM_BY_SITE)
                continue;

            telem_row row = {.is_null = true, .tally = interval_unsplit(interval, entry, by)};
            if (!row_is_zero(&row) && !list_append(list, &(struct placed_row){metric, by, row},
                                                   sizeof(struct placed_row)))
                return false;
        }
    }
    list_sort(list, sizeof(struct placed_row), compare_placed);
    return true;
}

static bool list_process(telem_snapshot *snapshot, const struct interval *interval, bool uneven,
                         struct list *list)
{
    const struct part *part = interval->part;
    telem_metric *metric = NULL;
    const struct entry *found = NULL;

    if (part->totals.row_count &&
        !list_reserve(list, part->totals.row_count, sizeof(struct placed_row)))
        return false;

    struct placed_row *rows = list->items;
    for (size_t i = 0; i < part->totals.row_count; i++) {
        const struct row_entry *entry = part->row_order[i];
        telem_row row = interval_row(interval, entry);

        if (row_is_zero(&row) && entry->by != TELEM_BY_SITE)
            continue;
        if (!metric || entry->of != found)
            metric = find_metric(snapshot, metric, entry->of);
        found = entry->of;
        /* No descriptor announces rows by site, so the first of them does, even if it is 0. */
        if (entry->by == TELEM_BY_SITE)
            metric->by_site = rows_empty;
        if (!row_is_zero(&row))
            rows[list->count++] = (struct placed_row){metric, entry->by, row};
    }
    if ((uneven || part->has_unsplit) && !list_unsplit(snapshot, interval, list))
        return false;
    add_up_neighbours(list);
    return true;
}

static bool merge_lists(const struct list *first, const struct list *second, struct list *merged)
{
    const struct placed_row *left = first->items;
    const struct placed_row *right = second->items;
    size_t left_done = 0;
    size_t right_done = 0;

    if (!list_reserve(merged, first->count + second->count, sizeof(*left)))
        return false;

    struct placed_row *rows = merged->items;
    while (left_done < first->count && right_done < second->count) {
        int order = compare_placed(&left[left_done], &right[right_done]);
        struct placed_row *row = &rows[merged->count++];

        *row = order <= 0 ? left[left_done++] : right[right_done++];
        if (order == 0)
            add_to(row, &right[right_done++].row);
    }
    while (left_done < first->count)
        rows[merged->count++] = left[left_done++];
    while (right_done < second->count)
        rows[merged->count++] = right[right_done++];
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): it halves `count`. */
static bool list_processes(telem_snapshot *snapshot, const struct interval *intervals, size_t count,
                           bool uneven, struct list *list)
{
    if (count == 1)
        return list_process(snapshot, intervals, uneven, list);

    struct list first = {0};
    struct list second = {0};
    bool listed =
        list_processes(snapshot, intervals, count / 2, uneven, &first) &&
        list_processes(snapshot, intervals + count / 2, count - count / 2, uneven, &second) &&
        merge_lists(&first, &second, list);

    free(first.items);
    free(second.items);
    return listed;
}

static bool hand_out(telem_snapshot *snapshot, const struct list *list)
{
    const struct placed_row *placed = list->items;
    telem_row *rows = arena_alloc(&snapshot->arena, list->count, sizeof(*rows));

    if (!rows)
        return false;
    for (size_t i = 0; i < list->count; i++) {
        telem_rows *own = &placed[i].metric->by[placed[i].by];

        rows[i] = placed[i].row;
        if (!own->count)
            own->at = &rows[i];
        own->count++;
    }
    return true;
}

bool breakdowns_fill(telem_snapshot *snapshot, const struct interval *intervals, bool uneven)
{
    telem_metric *metrics = snapshot->metrics.items;
    struct list list = {0};

    if (!snapshot->detail.rows || snapshot->defers_kernels || !snapshot->processes.count) {
        for (size_t i = 0; i < snapshot->metrics.count; i++)
            memset(metrics[i].by, 0, sizeof(metrics[i].by));
        return true;
    }

    bool filled = list_processes(snapshot, intervals, snapshot->processes.count, uneven, &list) &&
                  hand_out(snapshot, &list);
    for (size_t i = 0; filled && i < snapshot->metrics.count; i++)
        filled = !metrics[i].by_site || sites_share_out(&snapshot->arena, &metrics[i]);
    free(list.items);
    return filled;
}
