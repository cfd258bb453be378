/*
 * A histogram's rows lie all over the segment, and waiting for them is most of a reading. But
 * buckets never fall. So if the earlier buckets, with one row read again, hold as many samples as
 * the metric has, then no other row has changed. The row to try is that of the new samples' mean.
 */
#include "histograms.h"

#include <stdlib.h>
#include <string.h>

/* In metrics: how far ahead the likely row's reference is asked for, and then the row. */
enum { REFERENCE_AHEAD = 16, ROW_AHEAD = 8, LIKELY_KEPT = 32 };

struct noted_cell {
    const struct shm_timer_cell *cell;
    uint32_t next; /* of the same metric, from 1 */
};

struct bucket_pass {
    const struct histograms *histograms;
    struct segment *segment;
    const struct totals *earlier;
    struct totals *totals;
    uint8_t likely_rows[LIKELY_KEPT];     /* of the metrics from the one in hand on */
    uint64_t row_counts[SHM_ROW_BUCKETS]; /* all 0 between rows */
    /* Of the metric in hand. */
    struct bucket_total buckets[SHM_BUCKETS + 1];
    size_t bucket_count;
    uint64_t samples;
};

bool histograms_clear(struct histograms *histograms, size_t count)
{
    histograms->cells.count = 0;
    histograms->first_cells.count = 0;
    if (!list_extend(&histograms->first_cells, count, sizeof(uint32_t)))
        return false;
    memset(histograms->first_cells.items, 0, count * sizeof(uint32_t));
    return true;
}

bool histograms_add(struct histograms *histograms, uint32_t metric,
                    const struct shm_timer_cell *cell)
{
    uint32_t *first = (uint32_t *)histograms->first_cells.items + metric;
    struct noted_cell *noted = list_extend(&histograms->cells, 1, sizeof(*noted));

    if (!noted)
        return false;
    *noted = (struct noted_cell){cell, *first};
    *first = (uint32_t)histograms->cells.count;
    return true;
}

static const struct noted_cell *noted_at(const struct bucket_pass *pass, uint32_t index)
{
    return index ? (const struct noted_cell *)pass->histograms->cells.items + index - 1 : NULL;
}

/* NULL if the metric has none, or there is no such metric. */
static const struct noted_cell *first_cell(const struct bucket_pass *pass, size_t metric)
{
    const struct list *firsts = &pass->histograms->first_cells;

    return metric < firsts->count ? noted_at(pass, ((const uint32_t *)firsts->items)[metric])
                                  : NULL;
}

/* The row of the mean of the samples that the metric has gained, or SHM_ROWS with none. */
static unsigned likely_row(const struct bucket_pass *pass, size_t metric)
{
    struct stored_tally now = pass->totals->metrics[metric].tally;
    struct stored_tally before = totals_metric(pass->earlier, metric);

    if (now.timed_count <= before.timed_count)
        return SHM_ROWS;

    uint64_t mean_ns = (now.total_ns - before.total_ns) / (now.timed_count - before.timed_count);
    return shm_bucket_of(mean_ns) / SHM_ROW_BUCKETS;
}

/* Works out the likely row of the metric, and asks for the reference to it, or for all of them. */
static void fetch_reference(struct bucket_pass *pass, size_t metric)
{
    const struct noted_cell *first = first_cell(pass, metric);
    unsigned number = first ? likely_row(pass, metric) : SHM_ROWS;

    pass->likely_rows[metric % LIKELY_KEPT] = (uint8_t)number;
    if (first && metric >= pass->earlier->head.metric_count) {
        for (size_t at = 0; at < sizeof(*first->cell); at += SHM_CACHE_LINE)
            __builtin_prefetch((const char *)first->cell + at);
    } else if (number < SHM_ROWS) {
        __builtin_prefetch(&first->cell->rows[number]);
    }
}

static void fetch_row(const struct bucket_pass *pass, size_t metric)
{
    unsigned number = pass->likely_rows[metric % LIKELY_KEPT];

    if (number == SHM_ROWS)
        return;

    shm_ref ref = load_relaxed(&first_cell(pass, metric)->cell->rows[number]);
    uintptr_t row = (uintptr_t)pass->segment->header + shm_offset(ref);
    __builtin_prefetch((const void *)row);
    __builtin_prefetch((const void *)(row + SHM_CACHE_LINE));
}

/* Adds the cell's row `number`, if it has that, to `counts`. */
static bool add_row(struct segment *segment, const struct shm_timer_cell *cell, unsigned number,
                    uint64_t *counts)
{
    uint64_t owed = shm_histogram_owed(&cell->owed);
    /* Acquire: a row must not be seen before it is cleared. */
    shm_ref ref = load_acquire(&cell->rows[number]);

    if (!ref)
        return true;

    const struct shm_row *row = segment_at(segment, ref, sizeof(*row));
    if (!row || !segment_charge(segment, sizeof(*row)))
        return false;
#pragma GCC unroll 16
    for (unsigned i = 0; i < SHM_ROW_BUCKETS; i++)
        counts[i] += shm_row_read(row, ref, i, owed);
    return true;
}

/* Appends the non-empty buckets of the metric's row `number`, summed over its cells. */
static bool read_row(struct bucket_pass *pass, size_t metric, unsigned number)
{
    uint64_t *counts = pass->row_counts;
    size_t kept = pass->bucket_count;
    uint64_t samples = 0;

    for (const struct noted_cell *at = first_cell(pass, metric); at; at = noted_at(pass, at->next))
        if (!add_row(pass->segment, at->cell, number, counts))
            return false;
            /* An empty bucket is overwritten by the next, since a branch on it could not be
             * predicted. */
#pragma GCC unroll 16
    for (unsigned i = 0; i < SHM_ROW_BUCKETS; i++) {
        uint64_t count = counts[i];

        counts[i] = 0;
        pass->buckets[kept] = (struct bucket_total){number * SHM_ROW_BUCKETS + i, count};
        kept += count != 0;
        samples += count;
    }
    pass->bucket_count = kept;
    pass->samples += samples;
    return true;
}

/* Bit N is set if a cell of the metric has row N. */
static uint64_t rows_of_metric(const struct bucket_pass *pass, size_t metric)
{
    uint64_t rows = 0;

    for (const struct noted_cell *at = first_cell(pass, metric); at;
         at = noted_at(pass, at->next)) {
#pragma GCC unroll 64
        for (unsigned number = 0; number < SHM_ROWS; number++)
            rows |= (uint64_t)(load_relaxed(&at->cell->rows[number]) != 0) << number;
    }
    return rows;
}

static bool read_all_rows(struct bucket_pass *pass, size_t metric)
{
    pass->bucket_count = 0;
    for (uint64_t rows = rows_of_metric(pass, metric); rows; rows &= rows - 1)
        if (!read_row(pass, metric, (unsigned)__builtin_ctzll(rows)))
            return false;
    return true;
}

/* Appends the metric's earlier buckets that lie in the rows from `first` to before `end`. */
static void reuse_rows(struct bucket_pass *pass, size_t metric, unsigned first, unsigned end)
{
    const struct metric_total *total = &pass->earlier->metrics[metric];
    const struct bucket_total *earlier = &pass->earlier->buckets[total->first_bucket];
    size_t kept = pass->bucket_count;
    uint64_t samples = 0;

    for (size_t i = 0; i < total->bucket_count; i++) {
        bool within = earlier[i].index / SHM_ROW_BUCKETS - first < end - first;

        pass->buckets[kept] = earlier[i];
        kept += within;
        samples += within * earlier[i].count;
    }
    pass->bucket_count = kept;
    pass->samples += samples;
}

static bool read_likely_row(struct bucket_pass *pass, size_t metric)
{
    unsigned number = pass->likely_rows[metric % LIKELY_KEPT];

    pass->bucket_count = 0;
    pass->samples = 0;
    reuse_rows(pass, metric, 0, number);
    if (number == SHM_ROWS)
        return true;
    if (!read_row(pass, metric, number))
        return false;
    reuse_rows(pass, metric, number + 1, SHM_ROWS);
    return true;
}

static bool read_metric(struct bucket_pass *pass, size_t metric)
{
    if (metric >= pass->earlier->head.metric_count)
        return read_all_rows(pass, metric);
    if (!read_likely_row(pass, metric))
        return false;
    return pass->samples >= pass->totals->metrics[metric].tally.timed_count ||
           read_all_rows(pass, metric);
}

bool histograms_store(const struct histograms *histograms, struct segment *segment,
                      const struct totals *earlier, struct totals *totals)
{
    struct bucket_pass pass;

    pass.histograms = histograms;
    pass.segment = segment;
    pass.earlier = earlier;
    pass.totals = totals;
    pass.samples = 0;
    memset(pass.row_counts, 0, sizeof(pass.row_counts));
    if (histograms->cells.count == 0)
        return true;
    for (size_t metric = 0; metric < REFERENCE_AHEAD; metric++)
        fetch_reference(&pass, metric);
    for (size_t metric = 0; metric < histograms->first_cells.count; metric++) {
        fetch_reference(&pass, metric + REFERENCE_AHEAD);
        fetch_row(&pass, metric + ROW_AHEAD);
        if (!first_cell(&pass, metric))
            continue;
        if (!read_metric(&pass, metric) ||
            !totals_add_buckets(totals, metric, pass.buckets, pass.bucket_count))
            return false;
    }
    return true;
}

void histograms_release(struct histograms *histograms)
{
    free(histograms->cells.items);
    free(histograms->first_cells.items);
}
