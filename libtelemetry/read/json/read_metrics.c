#include "read_metrics.h"

#include "../metric/metric.h"
#include "../metric/rows.h"
#include "text.h"

/* Without a total, launches are untimed. */
static void read_counts(struct fields *fields, struct json_value *object, telem_kind kind,
                        telem_tally *counts)
{
    bool timed = kind == TELEM_KIND_TIMER || json_member(object, "total_ns");

    counts->count = fields_required_uint(fields, object, "count");
    counts->timed_count = timed ? counts->count : 0;
    if (kind != TELEM_KIND_TIMER)
        counts->timed_count = fields_uint(fields, object, "timed_count", counts->timed_count);
    if (kind == TELEM_KIND_TIMER || counts->timed_count)
        fields_require(fields, object, "total_ns");
    counts->total_ns = fields_uint(fields, object, "total_ns", 0);
    if (counts->timed_count > counts->count)
        fields_fail(fields, "'timed_count' is more than 'count'");
}

static telem_row read_row(struct fields *fields, struct json_value *object, telem_kind kind,
                          const telem_breakdown *breakdown)
{
    telem_row row = {.is_null = true};

    if (breakdown->has_site)
        row.site = fields_text(fields, object, "site");
    if (breakdown->has_path && json_member(object, "path")) {
        row.is_null = false;
        row.path = fields_texts(fields, object, "path", &row.depth);
    }
    if (breakdown->has_shape && json_member(object, "shape")) {
        row.is_null = false;
        row.shape = fields_values(fields, object, "shape", &row.shape_count);
    }
    if (kind == TELEM_KIND_COUNTER)
        row.value = fields_required_uint(fields, object, "value");
    else
        read_counts(fields, object, kind, &row.tally);
    return row;
}

static telem_rows read_rows(struct fields *fields, struct json_value *owner, telem_kind kind,
                            const telem_breakdown *breakdown)
{
    void *room;
    size_t count;
    struct json_value *array =
        fields_array(fields, owner, breakdown->key, sizeof(telem_row), &room, &count);
    telem_row *rows = room;
    size_t kept = 0;

    for (size_t i = 0; i < count && !fields->failed; i++) {
        telem_row row = read_row(fields, fields_element(fields, array, i), kind, breakdown);

        if (!row_is_zero(&row))
            rows[kept++] = row;
    }
    if (!count || fields->failed)
        return (telem_rows){array ? rows_empty : NULL, 0};
    list_sort(&(struct list){rows, kept, 0}, sizeof(*rows), rows_order);
    for (size_t i = 1; i < kept; i++) {
        if (telem_row_compare(&rows[i - 1], &rows[i]) == 0)
            fields_fail(fields, "'%s' has the same row twice; add the two up", breakdown->key);
    }
    return (telem_rows){rows, kept};
}

static void read_description(struct fields *fields, struct json_value *object, telem_metric *metric,
                             telem_kind kind)
{
    *metric = METRIC_EMPTY(kind);
    metric->name = fields_required_text(fields, object, "name");
    if (metric->name && !*metric->name)
        fields_fail(fields, "'name' is empty");
    metric->labels = fields_labels(fields, object, &metric->label_count);
    for (telem_by by = 0; by < TELEM_BREAKDOWNS; by++) {
        const telem_breakdown *breakdown = telem_breakdown_of(by);

        if (breakdown->kinds & 1U << kind)
            metric->by[by] = read_rows(fields, object, kind, breakdown);
    }
    if (kind >= TELEM_KIND_KERNEL) {
        metric->precision = fields_text(fields, object, "precision");
        return;
    }
    metric->unit = fields_text(fields, object, "unit");
    metric->help = fields_text(fields, object, "help");
    metric->higher_is_better = fields_choice(fields, object, "better", json_better_names, 0);
}

static void read_counter(struct fields *fields, struct json_value *object, void *item)
{
    telem_metric *metric = item;

    read_description(fields, object, metric, TELEM_KIND_COUNTER);
    metric->saturating = fields_flag(fields, object, "saturating");
    metric->value = fields_required_uint(fields, object, "value");
}

static void read_gauge(struct fields *fields, struct json_value *object, void *item)
{
    telem_metric *metric = item;

    read_description(fields, object, metric, TELEM_KIND_GAUGE);
    metric->combine = fields_choice(fields, object, "combine", json_combine_names, 0);
    metric->level = fields_real(fields, object, "value");
}

static void read_durations(struct fields *fields, struct json_value *object, telem_metric *metric)
{
    void *room;
    size_t count;
    struct json_value *array =
        fields_array(fields, object, "buckets", sizeof(telem_bucket), &room, &count);
    telem_bucket *buckets = room;

    read_counts(fields, object, metric->kind, &metric->tally);
    metric->buckets = buckets;
    for (size_t i = 0; i < count && !fields->failed; i++) {
        struct json_value *triple = fields_item(fields, array, i);
        telem_bucket *bucket = &buckets[metric->bucket_count];

        if (!json_is(triple, JSON_ARRAY) || json_length(triple) != 3) {
            fields_fail(fields, "bucket %zu is not [lowest, highest, count]", i);
            return;
        }
        bucket->lowest_ns = fields_to_uint(fields, fields_item(fields, triple, 0), "lowest");
        bucket->highest_ns = fields_to_uint(fields, fields_item(fields, triple, 1), "highest");
        bucket->count = fields_to_uint(fields, fields_item(fields, triple, 2), "count");
        if (bucket->lowest_ns > bucket->highest_ns ||
            (metric->bucket_count && bucket->lowest_ns <= bucket[-1].highest_ns))
            fields_fail(fields, "bucket %zu is out of order; buckets ascend and do not overlap", i);
        if (bucket->count)
            metric->bucket_count++;
    }
    if (metric->timed_count && !metric->bucket_count) {
        uint64_t stated[] = {fields_rounded(fields, object, "p50_ns"),
                             fields_rounded(fields, object, "p90_ns"),
                             fields_rounded(fields, object, "p99_ns")};

        metric->stated_ns =
            fields_allocated(fields, arena_copy(fields->arena, stated, 1, sizeof(stated)));
    }
}

static void read_timer(struct fields *fields, struct json_value *object, void *item)
{
    telem_metric *metric = item;

    read_description(fields, object, metric, TELEM_KIND_TIMER);
    read_durations(fields, object, metric);
    metric->detached = fields_flag(fields, object, "detached");
    metric->entered = fields_flag(fields, object, "entered");
}

static void read_kernel(struct fields *fields, struct json_value *object, void *item)
{
    read_description(fields, object, item, TELEM_KIND_KERNEL);
    read_durations(fields, object, item);
}

static void read_op(struct fields *fields, struct json_value *object, void *item)
{
    read_description(fields, object, item, TELEM_KIND_OP);
    read_durations(fields, object, item);
}

void json_read_metrics(struct fields *fields, struct json_value *root, struct list *list)
{
    static void (*const readers[])(struct fields *, struct json_value *, void *) = {
        read_counter, read_gauge, read_timer, read_kernel, read_op};

    for (size_t kind = 0; kind < sizeof(readers) / sizeof(readers[0]); kind++)
        fields_list(fields, root, json_kind_keys[kind], list, sizeof(telem_metric), readers[kind]);
    if (fields->failed)
        return;
    list_sort(list, sizeof(telem_metric), metrics_order);

    const telem_metric *metrics = list->items;
    for (size_t i = 1; i < list->count; i++) {
        if (telem_metric_compare(&metrics[i - 1], &metrics[i]) == 0)
            fields_fail(fields, "%s: '%.200s' is listed twice with the same %s; keep one of them",
                        json_kind_keys[metrics[i].kind], metrics[i].name,
                        metrics[i].kind >= TELEM_KIND_KERNEL ? "precision and labels" : "labels");
    }
}
