#include "report/shapes.h"

#include <string.h>

#include "model/figures.h"
#include "model/record.h"

/* Its pointers are interned, so they say which total it belongs to. */
static void add(struct keyed *totals, struct shape_total part)
{
    bool added;

    keyed_bytes(totals, &part, offsetof(struct shape_total, is_other) + sizeof part.is_other);

    struct shape_total *total = keyed_get(totals, sizeof *total, &added);
    if (added)
        memcpy(total, &part, offsetof(struct shape_total, count));
    total->count += part.count;
    total->timed_count += part.timed_count;
    total->total_ns = add_saturating(total->total_ns, part.total_ns);
}

void shapes_add_op(struct shapes *shapes, const telem_record *op)
{
    const telem_field *shape = telem_record_field(op, "shape");
    bool has_shape = shape && shape->type == TELEM_FIELD_UINTS;
    size_t length = has_shape ? shape->count : 0;

    add(&shapes->recorded,
        (struct shape_total){
            .name = keyed_intern_text(&shapes->names, op->name),
            .type = keyed_intern_text(&shapes->names, record_text(op, "dtype")),
            .device = keyed_intern_text(&shapes->names, record_text(op, "device")),
            .dimensions = keyed_intern(&shapes->names, has_shape ? shape->as.uints : NULL,
                                       length * sizeof(uint64_t)),
            .length = length,
            .count = 1,
            .timed_count = op->duration_ns != TELEM_UNKNOWN,
            .total_ns = known_or_zero(op->duration_ns),
        });
}

static struct shape_total total_of_row(struct shapes *shapes, const telem_metric *metric,
                                       const telem_row *row)
{
    struct keyed *names = &shapes->names;
    size_t length = row->shape_count < TELEM_MAX_KEYS ? row->shape_count : TELEM_MAX_KEYS;
    telem_value values[TELEM_MAX_KEYS];
    uint64_t dimensions[TELEM_MAX_KEYS];
    bool is_op = metric->kind == TELEM_KIND_OP;

    for (size_t i = 0; i < length; i++) {
        values[i] = (telem_value){keyed_intern_text(names, row->shape[i].key), row->shape[i].value};
        dimensions[i] = row->shape[i].value;
    }
    return (struct shape_total){
        .name = keyed_intern_text(names, metric->name),
        .labels = labels_intern(names, metric->labels, metric->label_count),
        .label_count = metric->label_count,
        .type = keyed_intern_text(names, metric->precision),
        .dimensions = keyed_intern(names, is_op && !row->is_null ? dimensions : NULL,
                                   length * sizeof *dimensions),
        .values =
            keyed_intern(names, is_op || row->is_null ? NULL : values, length * sizeof *values),
        .length = length,
        .is_other = row->is_null,
        .count = row->count,
        .timed_count = row->timed_count,
        .total_ns = row->total_ns,
    };
}

void shapes_add_launch(struct shapes *shapes, const telem_launch_record *launch)
{
    const telem_metric kernel = {TELEM_KIND_KERNEL, launch->kernel, launch->labels,
                                 launch->label_count, launch->precision};
    const telem_row row = {.shape = launch->shape,
                           .shape_count = launch->shape_count,
                           .count = 1,
                           .timed_count = launch->duration_ns != TELEM_UNKNOWN,
                           .total_ns = known_or_zero(launch->duration_ns)};

    add(&shapes->recorded, total_of_row(shapes, &kernel, &row));
}

static void add_rows(struct shapes *shapes, const telem_snapshot *snapshot, telem_kind kind)
{
    const telem_metric *metric;

    for (size_t i = 0; (metric = metric_or_op(snapshot, i)); i++) {
        if (metric->kind != kind)
            continue;
        for (size_t k = 0; k < metric->by_shape_count; k++)
            add(&shapes->totals, total_of_row(shapes, metric, &metric->by_shape[k]));
    }
}

void shapes_end_process(struct shapes *shapes, const telem_snapshot *snapshot, telem_kind kind,
                        bool records_lost)
{
    const struct shape_total *total = NULL;
    const telem_metric *metric;
    uint64_t counted = 0;
    uint64_t recorded = 0;
    bool has_rows = false;

    for (size_t i = 0; (metric = metric_or_op(snapshot, i)); i++) {
        if (metric->kind == kind) {
            has_rows |= metric->by_shape != NULL;
            counted += metric->count;
        }
    }
    while ((total = keyed_next(&shapes->recorded, total)))
        recorded += total->count;

    /* Unlike its rows, the records of an op also tell its device. */
    bool has_every_op = kind == TELEM_KIND_OP && recorded == counted;
    if (has_rows && !has_every_op) {
        add_rows(shapes, snapshot, kind);
    } else {
        while ((total = keyed_next(&shapes->recorded, total)))
            add(&shapes->totals, *total);
    }
    if (!has_rows) {
        shapes->uses_rings |= recorded > 0;
        shapes->is_partial |= counted ? recorded < counted : records_lost;
    }
    keyed_free(&shapes->recorded, NULL);
}

static int by_total(const void *opaque_left, const void *opaque_right)
{
    const struct shape_total *left = *(struct shape_total *const *)opaque_left;
    const struct shape_total *right = *(struct shape_total *const *)opaque_right;
    int order = compare_numbers(right->total_ns, left->total_ns);

    return order ? order : compare_numbers(right->count, left->count);
}

void shapes_finish(struct shapes *shapes)
{
    for (struct shape_total *total = NULL; (total = keyed_next(&shapes->totals, total));) {
        list_add(&shapes->ranked, total);
        total->untimed_count = total->count - total->timed_count;
        total->timed_ns = total->timed_count ? total->total_ns : TELEM_UNKNOWN;
        total->mean_ns = total->timed_count ? total->total_ns / total->timed_count : TELEM_UNKNOWN;
    }
    list_sort(&shapes->ranked, by_total);
}

void shapes_free(struct shapes *shapes)
{
    free(shapes->ranked.at);
    keyed_free(&shapes->totals, NULL);
    keyed_free(&shapes->recorded, NULL);
    keyed_free(&shapes->names, NULL);
}
