/* Sums a segment's cells into totals. */
#include <string.h>

#include "lanes.h"
#include "metric.h"
#include "reading.h"

enum { LAPPED_TRIES = 4, LATE_METRIC_TRIES = 3 };

struct timer_cell {
    const struct shm_timer_cell *cell;
    struct shm_pair_value timed;
    uint64_t untimed;
    uint32_t metric;
    uint32_t older; /* the metric's next cell in the list, from 1 */
    bool kernel;
};

/* Adds up the lane's counters and lists its other cells. `late`: it met a metric that is too new.
 */
static bool walk_cells(struct reading *reading, const struct shm_lane *lane, bool *late)
{
    struct segment *segment = reading->segment;
    struct totals *totals = &reading->part->totals;
    const struct brief *briefs = segment->catalog->briefs.items;
    uint32_t *newest = reading->scratch->newest_cells.items;
    struct list *timer_cells = &reading->scratch->timer_cells;
    uint64_t bytes = 0;

    /* Acquire: a cell, and all older ones, must not be seen half made. */
    for (shm_ref ref = load_acquire(&lane->cells), next; ref; ref = next) {
        const struct shm_counter_cell *cell = segment_at(segment, ref, sizeof(*cell));

        if (!cell)
            return false;

        uint32_t metric = load_relaxed(&cell->cell.metric) - 1;
        next = load_relaxed(&cell->cell.next);
        bytes += sizeof(*cell);
        if (next >= ref || metric >= SHM_MAX_METRIC_ID)
            return !segment_damaged(segment, "a list of cells is broken");
        if (metric >= totals->head.metric_count) {
            *late = true;
        } else if (briefs[metric].kind == SHM_COUNTER) {
            uint64_t *sum = &totals->metrics[metric].count;

            *sum = counter_sum(briefs[metric].saturating, *sum, load_relaxed(&cell->value));
        } else if (briefs[metric].kind != SHM_GAUGE) {
            struct timer_cell listed = {.cell = segment_at(segment, ref, sizeof(*listed.cell)),
                                        .metric = metric,
                                        .older = newest[metric],
                                        .kernel = briefs[metric].kind == SHM_KERNEL};

            if (!listed.cell || !segment_charge(segment, sizeof(*listed.cell)) ||
                !list_append(timer_cells, &listed, sizeof(listed)))
                return false;
            newest[metric] = (uint32_t)timer_cells->count;
        }
    }
    return segment_charge(segment, bytes);
}

/* Reads the pairs of the timers, or of the kernels, from `first` on, and sums their counts. */
static bool read_pairs(struct reading *reading, size_t first, bool kernels, uint64_t *count)
{
    struct timer_cell *cells = reading->scratch->timer_cells.items;

    *count = 0;
    for (size_t i = first; i < reading->scratch->timer_cells.count; i++) {
        if (cells[i].kernel != kernels)
            continue;
        if (!shm_pair_read(&cells[i].cell->pair, &cells[i].timed))
            return !segment_damaged(reading->segment, "a count never holds still");
        /* Acquire: the ring's head, read next, must not be older than this count. */
        cells[i].untimed = kernels ? load_acquire(&cells[i].cell->untimed) : 0;
        *count += cells[i].timed.count + cells[i].untimed;
    }
    return true;
}

/*
 * The kernels' counts say at which launch of the ring the window ends, so the ring is read straight
 * after them, and both again if the writer has overwritten that launch meanwhile.
 */
static bool read_launches(struct reading *reading, uint32_t number, size_t first_cell)
{
    const struct shm_ring *ring = &lane_at(reading->segment, number)->launches;
    uint64_t from = totals_lane(reading->from, number).launches;
    uint64_t *end = &reading->part->totals.lanes[number].launches;
    struct shm_ring_copy copy;

    for (int tries = 0; tries < LAPPED_TRIES; tries++) {
        if (!read_pairs(reading, first_cell, true, end))
            return false;
        if (reading->snapshot->figures_only || *end <= from)
            return true;
        if (!lane_read_ring(reading->segment, ring, from, &reading->scratch->ring, &copy))
            return false;
        if (copy.first < *end)
            break;
    }
    return events_list_launches(reading, number, &copy, *end);
}

static bool read_lane(struct reading *reading, uint32_t number, bool *late)
{
    const struct shm_lane *lane = lane_at(reading->segment, number);
    size_t first_cell = reading->scratch->timer_cells.count;
    /* Acquire: the ring must be seen to hold all pieces of these submissions. */
    uint64_t submissions = load_acquire(&lane->submissions);
    uint64_t samples;

    reading->part->totals.lanes[number].submissions = submissions;
    return (reading->snapshot->figures_only ||
            events_list_submissions(reading, number, submissions)) &&
           walk_cells(reading, lane, late) && read_pairs(reading, first_cell, false, &samples) &&
           read_launches(reading, number, first_cell);
}

struct histogram {
    uint64_t used_rows; /* the others hold stale counts */
    uint64_t counts[SHM_ROWS][SHM_ROW_BUCKETS];
};

static bool add_rows(struct segment *segment, const struct shm_timer_cell *cell,
                     struct histogram *histogram)
{
    for (unsigned number = 0; number < SHM_ROWS; number++) {
        /* Acquire: a row must not be seen before it is cleared. */
        shm_ref ref = load_acquire(&cell->rows[number]);

        if (!ref)
            continue;

        const struct shm_row *row = segment_at(segment, ref, sizeof(*row));
        if (!row || !segment_charge(segment, sizeof(*row)))
            return false;
        if (!(histogram->used_rows >> number & 1))
            memset(histogram->counts[number], 0, sizeof(*row));
        histogram->used_rows |= UINT64_C(1) << number;
        for (unsigned i = 0; i < SHM_ROW_BUCKETS; i++)
            histogram->counts[number][i] += load_relaxed(&row->counts[i]);
    }
    return true;
}

static bool sum_timer(struct reading *reading, uint32_t metric, uint32_t newest_cell)
{
    const struct timer_cell *cells = reading->scratch->timer_cells.items;
    struct totals *totals = &reading->part->totals;
    struct metric_total *total = &totals->metrics[metric];
    struct histogram histogram;

    histogram.used_rows = 0;
    for (uint32_t at = newest_cell; at; at = cells[at - 1].older) {
        const struct timer_cell *cell = &cells[at - 1];

        total->count += cell->timed.count + cell->untimed;
        total->timed_count += cell->timed.count;
        total->total_ns += cell->timed.total;
        if (!add_rows(reading->segment, cell->cell, &histogram))
            return false;
    }
    for (uint64_t rows = histogram.used_rows; rows; rows &= rows - 1) {
        unsigned row = (unsigned)__builtin_ctzll(rows);

        for (unsigned i = 0; i < SHM_ROW_BUCKETS; i++) {
            struct bucket_total bucket = {row * SHM_ROW_BUCKETS + i, histogram.counts[row][i]};

            if (bucket.count && !totals_add_bucket(totals, metric, bucket))
                return false;
        }
    }
    return true;
}

/* Starts the totals with what the header and the descriptors hold. */
static bool read_shared(struct reading *reading)
{
    struct segment *segment = reading->segment;
    const struct shm_header *header = segment->header;
    struct totals *totals = &reading->part->totals;
    struct list *newest_cells = &reading->scratch->newest_cells;

    if (!lanes_sync(segment) || !catalog_sync(segment) || !catalog_sort(segment->catalog))
        return false;

    const struct brief *briefs = segment->catalog->briefs.items;
    size_t count = segment->catalog->briefs.count;
    totals->head =
        (struct totals_head){.dropped_samples = load_relaxed(&header->dropped_samples),
                             .ringless_submissions = load_relaxed(&header->dropped_submissions),
                             .error_count = SHM_ERROR_SLOTS,
                             .lane_count = segment->lanes.count,
                             .metric_count = count};
    reading->scratch->timer_cells.count = newest_cells->count = 0;
    if (!totals_clear(totals) || !list_extend(newest_cells, count, sizeof(uint32_t)))
        return false;
    memset(newest_cells->items, 0, count * sizeof(uint32_t));
    for (size_t i = 0; i < SHM_ERROR_SLOTS; i++)
        totals->errors[i] = load_relaxed(&header->errors[i]);
    for (size_t i = 0; i < count; i++) {
        const struct shm_metric *descriptor =
            (const void *)((const char *)header + shm_offset(briefs[i].descriptor));

        if (briefs[i].kind <= SHM_GAUGE)
            totals->metrics[i].count = load_relaxed(&descriptor->value);
    }
    return true;
}

bool cells_read(struct reading *reading)
{
    const struct catalog *catalog = reading->segment->catalog;
    telem_snapshot *snapshot = reading->snapshot;
    struct part *part = reading->part;
    size_t launch_count = snapshot->launches.count;
    size_t submission_count = snapshot->submissions.count;
    bool late = true;

    /* A metric that is still too new after these tries is whole in the next window. */
    for (int tries = 0; late && tries < LATE_METRIC_TRIES; tries++) {
        late = false;
        snapshot->launches.count = launch_count;
        snapshot->submissions.count = submission_count;
        if (!read_shared(reading))
            return false;
        for (uint32_t lane = 0; lane < part->totals.head.lane_count; lane++) {
            if (!read_lane(reading, lane, &late))
                return false;
        }
    }

    const uint32_t *newest_cells = reading->scratch->newest_cells.items;
    for (uint32_t i = 0; i < part->totals.head.metric_count; i++) {
        if (newest_cells[i] && !sum_timer(reading, i, newest_cells[i]))
            return false;
    }
    part->distinct_count = catalog->distinct_count;
    part->order = (const struct entry **)arena_copy(&snapshot->arena, catalog->order.items,
                                                    catalog->order.count, sizeof(void *));
    return part->order != NULL;
}
