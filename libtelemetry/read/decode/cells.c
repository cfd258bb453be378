/* Sums a segment's cells into totals. */
#include <stdlib.h>
#include <string.h>

#include "../metric/causes.h"
#include "../metric/metric.h"
#include "known_cells.h"
#include "lanes.h"
#include "reading.h"
#include "shm/breakdown.h"

enum {
    LAPPED_TRIES = 4,
    LATE_METRIC_TRIES = 3,
    FETCH_AHEAD_BYTES = 2048,
    CELLS_AHEAD = 40,
    LANES_AHEAD = 2,
    DESCRIPTORS_AHEAD = 32,
};

/* A cell of a timer, kernel or op, or a part of one. */
struct timed_cell {
    const struct shm_breakdown_cell *cell;
    struct stored_tally *row; /* that a part adds to as well, or NULL */
    uint32_t metric;
    bool has_histogram;
    struct stored_tally tally;
};

void scratch_release(struct scratch *scratch)
{
    free(scratch->ring.items);
    free(scratch->kernel_cells.items);
    free(scratch->rows.items);
    free(scratch->busy.items);
    free(scratch->detached.items);
    histograms_release(&scratch->histograms);
}

static inline bool read_tally(struct segment *segment, const struct shm_breakdown_cell *cell,
                              struct stored_tally *tally)
{
    struct shm_pair_value timed;

    if (!shm_pair_read(&cell->pair, &timed))
        return !segment_damaged(segment, "a count never holds still");
    /* Acquire: a ring's head that is read next must not be older than this count. */
    tally->count = timed.count + load_acquire(&cell->untimed);
    tally->timed_count = timed.count;
    tally->total_ns = timed.total;
    return true;
}

static void add_tally(struct stored_tally *sum, const struct stored_tally *tally)
{
    sum->count += tally->count;
    sum->timed_count += tally->timed_count;
    sum->total_ns += tally->total_ns;
}

static bool add_timed(struct reading *reading, const struct timed_cell *timed)
{
    add_tally(&reading->part->totals.metrics[timed->metric].tally, &timed->tally);
    if (timed->row)
        add_tally(timed->row, &timed->tally);
    return !timed->has_histogram || histograms_add(&reading->scratch->histograms, timed->metric,
                                                   (const struct shm_timer_cell *)timed->cell);
}

static const struct brief *brief_of(const struct reading *reading, uint32_t metric)
{
    return (const struct brief *)reading->segment->catalog->briefs.items + metric;
}

/* Adds a timer's cell to the totals, and sets a kernel's aside to be read with the ring. */
static bool visit_timed(struct reading *reading, struct timed_cell *timed)
{
    if (brief_of(reading, timed->metric)->kind == SHM_KERNEL)
        return list_append(&reading->scratch->kernel_cells, timed, sizeof(*timed));
    if (!read_tally(reading->segment, timed->cell, &timed->tally))
        return false;
    if (brief_of(reading, timed->metric)->kind == SHM_TIMER)
        reading->lane_busy_ns += timed->tally.total_ns;
    return add_timed(reading, timed);
}

static void add_value(struct stored_tally *sum, const struct brief *counter, uint64_t value)
{
    sum->count = counter_sum(counter->saturating, sum->count, value);
}

static inline __attribute__((always_inline)) bool visit_metric(struct reading *reading, shm_ref ref,
                                                               const struct shm_counter_cell *start,
                                                               uint32_t metric)
{
    const struct brief *brief = brief_of(reading, metric);

    if (brief->kind == SHM_COUNTER)
        add_value(&reading->part->totals.metrics[metric].tally, brief, load_relaxed(&start->value));
    if (brief->kind <= SHM_GAUGE)
        return true;

    size_t bytes = sizeof(struct shm_timer_cell);
    struct timed_cell timed = {.cell = segment_at(reading->segment, ref, bytes),
                               .metric = metric,
                               .has_histogram =
                                   brief->kind == SHM_TIMER || !reading->detail.skips_kernels};

    return timed.cell && segment_charge(reading->segment, bytes) && visit_timed(reading, &timed);
}

/* The sum of the row with this id. NULL if rows are not wanted, or, `late`, if it is too new. */
static struct stored_tally *row_sum(struct reading *reading, uint32_t id, bool *late)
{
    if (id - 1 < reading->scratch->rows.count)
        return (struct stored_tally *)reading->scratch->rows.items + id - 1;
    *late |= reading->detail.rows;
    return NULL;
}

static bool visit_counter_part(struct reading *reading, shm_ref ref, uint32_t metric, bool *late)
{
    const struct shm_counter_part *part = segment_at(reading->segment, ref, sizeof(*part));

    if (!part)
        return false;

    struct stored_tally *row = row_sum(reading, load_relaxed(&part->row), late);
    uint64_t value = load_relaxed(&part->counter.value);

    add_value(&reading->part->totals.metrics[metric].tally, brief_of(reading, metric), value);
    if (row)
        add_value(row, brief_of(reading, metric), value);
    return true;
}

static bool visit_part(struct reading *reading, shm_ref ref, uint32_t metric, bool *late)
{
    if (brief_of(reading, metric)->kind == SHM_COUNTER)
        return visit_counter_part(reading, ref, metric, late);
    if (brief_of(reading, metric)->kind == SHM_GAUGE)
        return true;

    const struct shm_timed_part *part = segment_at(reading->segment, ref, sizeof(*part));
    if (!part)
        return false;

    struct timed_cell timed = {.cell = &part->timed,
                               .row = row_sum(reading, load_relaxed(&part->row), late),
                               .metric = metric};
    return visit_timed(reading, &timed);
}

static bool visit_row(struct reading *reading, shm_ref ref, const struct shm_counter_cell *start,
                      uint32_t number, bool *late)
{
    struct segment *segment = reading->segment;
    struct stored_tally *sum = row_sum(reading, number + 1, late);

    if (!sum)
        return true;

    const struct brief *brief = (const struct brief *)segment->catalog->row_briefs.items + number;
    if (brief->kind == SHM_COUNTER) {
        add_value(sum, brief, load_relaxed(&start->value));
        return true;
    }

    const struct shm_breakdown_cell *cell = segment_at(segment, ref, sizeof(*cell));
    struct stored_tally tally;
    if (!cell || !read_tally(segment, cell, &tally))
        return false;
    add_tally(sum, &tally);
    return true;
}

/*
 * A walk would wait for memory at every link, but a lane's cells mostly lie one below the other.
 * Asks for the lines below `ref` that are not above `fetched`, and returns how far it has come.
 */
static int64_t fetch_below(const struct segment *segment, shm_ref ref, int64_t fetched)
{
    int64_t offset = (int64_t)shm_offset(ref);

    if (fetched > offset)
        fetched = offset + (int64_t)sizeof(struct shm_timer_cell);
    for (; fetched > offset - FETCH_AHEAD_BYTES; fetched -= SHM_CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)segment->header + (uint64_t)fetched));
    return fetched;
}

/* `late`: it met a metric or row that is newer than the totals. */
static inline __attribute__((always_inline)) bool visit_cell(struct reading *reading,
                                                             struct cell_link link, bool *late)
{
    const struct shm_counter_cell *start =
        (const void *)((const char *)reading->segment->header + shm_offset(link.ref));
    uint32_t number = cell_number(link);

    if (link.id & SHM_BREAKDOWN_CELL)
        return visit_row(reading, link.ref, start, number, late);
    if (number >= reading->part->totals.head.metric_count) {
        *late = true;
        return true;
    }
    if (link.id & SHM_PART_CELL)
        return visit_part(reading, link.ref, number, late);
    return visit_metric(reading, link.ref, start, number);
}

static bool walk_cells(struct reading *reading, const struct shm_lane *lane, bool *late)
{
    int64_t fetched = INT64_MAX;

    /* Acquire: a cell, and all older ones, must not be seen half made. */
    for (shm_ref ref = load_acquire(&lane->cells); ref;) {
        struct cell_link link;

        fetched = fetch_below(reading->segment, ref, fetched);
        if (!cell_follow(reading->segment, &ref, &link) || !visit_cell(reading, link, late))
            return false;
    }
    return true;
}

static bool is_wanted(const struct reading *reading, struct cell_link link)
{
    return reading->detail.rows || !(link.id & SHM_BREAKDOWN_CELL);
}

static bool visit_known_cells(struct reading *reading, uint32_t lane, bool *late)
{
    const struct list *known = known_cells_sync(reading->segment, lane);

    if (!known)
        return false;

    const struct cell_link *links = known->items;
    for (size_t i = 0; i < known->count; i++) {
        if (i + CELLS_AHEAD < known->count && is_wanted(reading, links[i + CELLS_AHEAD])) {
            const char *cell =
                (const char *)reading->segment->header + shm_offset(links[i + CELLS_AHEAD].ref);

            __builtin_prefetch(cell);
            __builtin_prefetch(cell + sizeof(struct shm_timed_part) - 1);
        }
        if (is_wanted(reading, links[i]) && !visit_cell(reading, links[i], late))
            return false;
    }
    return true;
}

static bool visit_cells(struct reading *reading, uint32_t lane, bool *late)
{
    reading->scratch->kernel_cells.count = 0;
    if (reading->earlier != &totals_none)
        return visit_known_cells(reading, lane, late);
    return walk_cells(reading, lane_at(reading->segment, lane), late);
}

static bool count_launches(struct reading *reading, uint64_t *count)
{
    struct timed_cell *cells = reading->scratch->kernel_cells.items;

    *count = 0;
    for (size_t i = 0; i < reading->scratch->kernel_cells.count; i++) {
        if (!read_tally(reading->segment, cells[i].cell, &cells[i].tally))
            return false;
        *count += cells[i].tally.count;
    }
    return true;
}

/*
 * The kernels' counts say at which launch of the ring the window ends, so the ring is read straight
 * after them, and both again if the writer has overwritten that launch meanwhile.
 */
static bool read_launches(struct reading *reading, uint32_t number)
{
    const struct shm_ring *ring = &lane_at(reading->segment, number)->launches;
    const struct timed_cell *cells = reading->scratch->kernel_cells.items;
    uint64_t from = totals_lane(reading->from, number).launches;
    uint64_t *end = &reading->part->totals.lanes[number].launches;
    struct shm_ring_copy copy = {0};

    for (int tries = 0; tries < LAPPED_TRIES; tries++) {
        if (!count_launches(reading, end))
            return false;
        if (!reading->detail.counts_events || *end <= from)
            break;
        if (!lane_read_ring(reading->segment, ring, from, &reading->scratch->ring, &copy))
            return false;
        if (copy.first < *end)
            break;
    }
    for (size_t i = 0; i < reading->scratch->kernel_cells.count; i++) {
        if (!add_timed(reading, &cells[i]))
            return false;
    }
    return events_list_launches(reading, number, &copy, *end);
}

static bool read_lane(struct reading *reading, uint32_t number, bool *late)
{
    const struct segment *segment = reading->segment;
    const struct shm_lane *lane = lane_at(segment, number);
    /* Acquire: the ring must be seen to hold all pieces of these submissions. */
    uint64_t submissions = load_acquire(&lane->submissions);

    if (number + LANES_AHEAD < segment->lanes.count) {
        __builtin_prefetch(lane_at(segment, number + LANES_AHEAD));
        fetch_below(segment, load_relaxed(&lane_at(segment, number + 1)->cells), INT64_MAX);
    }
    reading->part->totals.lanes[number].submissions = submissions;
    return (!reading->detail.counts_events ||
            events_list_submissions(reading, number, submissions)) &&
           visit_cells(reading, number, late) && read_launches(reading, number);
}

uint32_t cells_refusals(const struct shm_header *header)
{
    uint32_t refusals = load_relaxed(&header->refusals);

    for (unsigned slot = 0; load_relaxed(&header->version) == 1 && slot < SHM_ERROR_SLOTS; slot++) {
        if (load_relaxed(&header->errors[slot]) && cause_harm(shm_error_name(slot)) == HARM_LASTING)
            refusals |= 1U << slot;
    }
    return refusals;
}

static bool note_detached(struct reading *reading, size_t number, uint8_t flags)
{
    struct part *part = reading->part;
    size_t count = part->totals.head.metric_count;

    if (!(flags & SHM_HAD_DETACHED_SPAN))
        return true;
    if (!part->timer_flags) {
        part->timer_flags = arena_alloc(reading->arena, count, 1);
        if (!part->timer_flags)
            return false;
        memset(part->timer_flags, 0, count);
    }
    part->timer_flags[number] = flags;
    return true;
}

static bool read_descriptors(struct reading *reading)
{
    const char *start = (const char *)reading->segment->header;
    const struct brief *briefs = reading->segment->catalog->briefs.items;
    struct part *part = reading->part;
    size_t count = part->totals.head.metric_count;

    part->timer_flags = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct shm_metric *descriptor =
            (const void *)(start + shm_offset(briefs[i].descriptor));
        struct stored_tally *total = &part->totals.metrics[i].tally;

        if (i + DESCRIPTORS_AHEAD < count && briefs[i + DESCRIPTORS_AHEAD].kind <= SHM_TIMER)
            __builtin_prefetch(start + shm_offset(briefs[i + DESCRIPTORS_AHEAD].descriptor));
        if (briefs[i].kind == SHM_TIMER &&
            !note_detached(reading, i, load_relaxed(&descriptor->flags)))
            return false;
        if (briefs[i].kind > SHM_GAUGE)
            continue;
        /*
         * Acquire: an adapter lowers its gauge after it has recorded what was owed; see that too.
         */
        total->count = load_acquire(&descriptor->value);
        if (total->count && load_relaxed(&descriptor->flags) & SHM_HAS_SPAN_ROWS) {
            total->unsplit = total->count;
            part->has_unsplit = true;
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
    struct list *rows = &reading->scratch->rows;
    bool with_rows = reading->detail.rows;

    if (!lanes_sync(segment) || !(with_rows ? catalog_sync_rows(segment) : catalog_sync(segment)) ||
        !catalog_sort(segment->catalog))
        return false;

    size_t count = segment->catalog->briefs.count;
    totals->head =
        (struct totals_head){.dropped_samples = load_relaxed(&header->dropped_samples),
                             .ringless_submissions = load_relaxed(&header->dropped_submissions),
                             .error_count = SHM_ERROR_SLOTS,
                             .lane_count = segment->lanes.count,
                             .metric_count = count};
    /* They are as large as the earlier ones, or a little larger. */
    size_t expected_words = reading->earlier->words.count + reading->earlier->words.count / 16;
    if (expected_words > totals->words.capacity &&
        !list_reserve(&totals->words, expected_words, sizeof(uint64_t)))
        return false;
    if (!totals_clear(totals) || !histograms_clear(&reading->scratch->histograms, count))
        return false;
    for (size_t i = 0; i < SHM_ERROR_SLOTS; i++)
        totals->errors[i] = load_relaxed(&header->errors[i]);
    reading->part->first_format = load_relaxed(&header->version) == 1;
    reading->part->refusals = cells_refusals(header);
    rows->count = 0;
    if (!list_extend(rows, with_rows ? segment->catalog->rows.count : 0,
                     sizeof(struct stored_tally)))
        return false;
    memset(rows->items, 0, rows->count * sizeof(struct stored_tally));
    return read_descriptors(reading);
}

bool cells_read(struct reading *reading)
{
    struct part *part = reading->part;
    size_t launch_count = reading->launches->count;
    size_t submission_count = reading->submissions->count;
    bool late = true;

    /* A metric that is still too new after these tries is whole in the next window. */
    for (int tries = 0; late && tries < LATE_METRIC_TRIES; tries++) {
        late = false;
        reading->launches->count = launch_count;
        reading->submissions->count = submission_count;
        part->held_launches = 0;
        part->held_submissions = 0;
        reading->scratch->busy.count = 0;
        if (!read_shared(reading))
            return false;
        for (uint32_t lane = 0; lane < part->totals.head.lane_count; lane++) {
            reading->lane_busy_ns = 0;
            if (!read_lane(reading, lane, &late) ||
                !list_append(&reading->scratch->busy, &reading->lane_busy_ns, sizeof(uint64_t)))
                return false;
        }
    }
    part_hold_orders(part);
    return histograms_store(&reading->scratch->histograms, reading->segment, reading->earlier,
                            &part->totals) &&
           totals_add_rows(&part->totals, &reading->scratch->rows);
}
