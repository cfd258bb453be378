#include "past_image.h"

#include <stdlib.h>
#include <string.h>

#include "shm/breakdown.h"

static const struct laid_metric *laid_metric_at(const struct layout *layout, size_t number)
{
    return (const struct laid_metric *)layout->metrics.items + number;
}

static uint8_t flags_of(const telem_metric *metric)
{
    unsigned flags = 0;

    flags |= metric->higher_is_better ? SHM_HIGHER_IS_BETTER : 0;
    flags |= metric->saturating ? SHM_SATURATING : 0;
    flags |= metric->detached ? SHM_HAD_DETACHED_SPAN : 0;
    flags |= metric->entered ? SHM_WAS_ENTERED : 0;
    flags |= metric->by_span ? SHM_HAS_SPAN_ROWS : 0;
    flags |= metric->by_shape ? SHM_HAS_SHAPE_ROWS : 0;
    return (uint8_t)flags;
}

static bool add_descriptors(struct saved_image *image, const struct layout *layout,
                            const struct totals *totals, shm_ref *newest)
{
    for (size_t number = 0; number < layout->metrics.count; number++) {
        const struct laid_metric *laid = laid_metric_at(layout, number);
        size_t key_count = laid->keys ? laid->keys->shape_count : 0;
        const char *keys[SHM_MAX_KEYS];
        struct shm_metric descriptor = {.next = *newest,
                                        .id = (uint32_t)number + 1,
                                        .flags = flags_of(laid->metric),
                                        .shape_count = (uint8_t)key_count};

        if (laid->metric->kind == TELEM_KIND_GAUGE)
            descriptor.value = totals->metrics[number].tally.count;
        for (size_t i = 0; i < key_count; i++)
            keys[i] = laid->keys->shape[i].key;
        if (!image_add_metric(image, &descriptor, laid->metric, keys, key_count, newest))
            return false;
    }
    return true;
}

static bool add_rows(struct saved_image *image, const struct layout *layout, shm_ref *newest)
{
    static const telem_row step_of_path;
    const struct laid_row *rows = layout->rows.items;

    for (size_t number = 0; number < layout->rows.count; number++) {
        const struct laid_row *laid = &rows[number];
        struct shm_breakdown_row row = {.next = *newest,
                                        .id = (uint32_t)number + 1,
                                        .metric = laid->metric,
                                        .path = laid->path,
                                        .by = (uint8_t)laid->by};

        if (!image_add_row(image, &row, laid->row ? laid->row : &step_of_path, newest))
            return false;
    }
    return true;
}

static bool add_histogram(struct saved_image *image, const struct totals *totals, size_t number,
                          struct shm_timer_cell *cell)
{
    const struct metric_total *metric = &totals->metrics[number];
    struct shm_row rows[SHM_ROWS] = {0};
    bool is_hit[SHM_ROWS] = {0};

    for (size_t i = 0; i < metric->bucket_count; i++) {
        struct bucket_total bucket = totals->buckets[metric->first_bucket + i];

        rows[bucket.index / SHM_ROW_BUCKETS].counts[bucket.index % SHM_ROW_BUCKETS] = bucket.count;
        is_hit[bucket.index / SHM_ROW_BUCKETS] = true;
    }
    for (size_t row = 0; row < SHM_ROWS; row++) {
        if (is_hit[row] && !image_add(image, &rows[row], sizeof(rows[row]), &cell->rows[row]))
            return false;
    }
    return true;
}

static bool add_metric_cell(struct saved_image *image, const struct totals *totals, size_t number,
                            telem_kind kind, shm_ref *newest)
{
    struct stored_tally tally = totals->metrics[number].tally;
    struct shm_cell start = {*newest, (uint32_t)number + 1};

    if (kind == TELEM_KIND_GAUGE || !tally.count)
        return true;
    if (kind == TELEM_KIND_COUNTER)
        return image_add(image, &(struct shm_counter_cell){start, tally.count},
                         sizeof(struct shm_counter_cell), newest);

    struct shm_timer_cell cell = {.cell = start,
                                  .pair = shm_pair_of(tally.timed_count, tally.total_ns),
                                  .untimed = tally.count - tally.timed_count};
    return add_histogram(image, totals, number, &cell) &&
           image_add(image, &cell, sizeof(cell), newest);
}

static bool add_row_cell(struct saved_image *image, struct stored_tally tally, size_t number,
                         telem_kind kind, shm_ref *newest)
{
    struct shm_cell start = {*newest, SHM_BREAKDOWN_CELL | ((uint32_t)number + 1)};
    struct shm_breakdown_cell cell = {start, shm_pair_of(tally.timed_count, tally.total_ns),
                                      tally.count - tally.timed_count};

    if (!tally.count)
        return true;
    if (kind == TELEM_KIND_COUNTER)
        return image_add(image, &(struct shm_counter_cell){start, tally.count},
                         sizeof(struct shm_counter_cell), newest);
    return image_add(image, &cell, sizeof(cell), newest);
}

static bool add_lane(struct saved_image *image, const struct layout *layout,
                     const struct totals *totals, shm_ref *ref)
{
    const struct laid_row *rows = layout->rows.items;
    struct shm_lane lane = {0};
    bool added = true;

    for (size_t i = 0; added && i < layout->metrics.count; i++)
        added =
            add_metric_cell(image, totals, i, laid_metric_at(layout, i)->metric->kind, &lane.cells);
    for (size_t i = 0; added && i < layout->rows.count; i++)
        added = add_row_cell(image, totals->rows[i], i,
                             laid_metric_at(layout, rows[i].metric - 1)->metric->kind, &lane.cells);
    return added && image_add(image, &lane, sizeof(lane), ref);
}

bool past_image_fill(struct saved_image *image, struct shm_header *header,
                     const struct layout *layout)
{
    struct totals totals = {0};
    bool filled = layout->metrics.count <= SHM_MAX_METRIC_ID &&
                  layout->rows.count <= SHM_MAX_BREAKDOWN_ID &&
                  layout_totals(layout, NULL, &totals) &&
                  add_descriptors(image, layout, &totals, &header->metrics) &&
                  add_rows(image, layout, &header->breakdown_rows) &&
                  add_lane(image, layout, &totals, &header->lanes);

    if (filled) {
        header->dropped_samples = totals.head.dropped_samples;
        header->dropped_submissions = totals.head.ringless_submissions;
        memcpy(header->errors, totals.errors, sizeof(header->errors));
    }
    free(totals.words.items);
    return filled;
}
