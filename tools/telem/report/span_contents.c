#include "report/span_contents.h"

#include <string.h>

#include "model/record.h"

/* Whether the row's path begins with that of `node`, which may be NULL. */
static bool lies_inside(const telem_row *row, const struct span_node *node)
{
    if (row->is_null || (node && row->depth <= node->depth))
        return false;
    for (; node; node = node->parent)
        if (strcmp(row->path[node->depth], node->name) != 0)
            return false;
    return true;
}

/* A span's own samples lie in the path around it. */
static bool is_of_span_itself(const telem_metric *metric, const telem_row *row,
                              const struct span_node *node)
{
    return metric->kind == TELEM_KIND_TIMER && row->depth == node->depth &&
           strcmp(metric->name, node->name) == 0 && lies_inside(row, node->parent);
}

static bool belongs_to(const telem_metric *metric, enum span_content content)
{
    if (content == SPAN_KERNELS)
        return metric->kind >= TELEM_KIND_KERNEL;
    return content == SPAN_LINES || metric->kind == TELEM_KIND_COUNTER;
}

/* `by_site` holds the metric's parts so far. */
static struct span_part *part_at(struct keyed *by_site, struct list *parts,
                                 const telem_metric *metric, const char *site)
{
    keyed_text(by_site, site);

    struct span_part **part = keyed_get(by_site, sizeof(void *), NULL);
    if (*part)
        return *part;
    *part = memory_zeroed(1, sizeof(**part));
    (*part)->site = site;
    (*part)->figures.metric = *metric;
    (*part)->figures.metric.tally = (telem_tally){0};
    (*part)->figures.metric.bucket_count = 0;
    list_add(parts, *part);
    return *part;
}

static void add_parts(struct list *parts, const telem_metric *metric, const struct span_node *node,
                      enum span_content content)
{
    const telem_rows *rows = &metric->by[content == SPAN_LINES ? TELEM_BY_SITE : TELEM_BY_SPAN];
    struct keyed by_site = {0};

    for (size_t i = 0; i < rows->count; i++) {
        const telem_row *row = &rows->at[i];

        if (content == SPAN_LINES && !row->site)
            continue;
        if (!lies_inside(row, node) && !is_of_span_itself(metric, row, node))
            continue;

        struct span_part *part = part_at(&by_site, parts, metric, row->site);
        telem_tally_add(&part->figures.metric.tally, &row->tally, metric->saturating);
    }
    keyed_free(&by_site, NULL);
}

static int by_size(const void *left_item, const void *right_item)
{
    const telem_metric *left = &(*(struct span_part *const *)left_item)->figures.metric;
    const telem_metric *right = &(*(struct span_part *const *)right_item)->figures.metric;
    int order = compare_numbers(right->total_ns, left->total_ns);

    if (!order)
        order = compare_numbers(right->value + right->count, left->value + left->count);
    return order ? order : telem_metric_compare(left, right);
}

struct list span_contents(const telem_snapshot *snapshot, const struct span_node *node,
                          enum span_content content)
{
    struct list parts = {0};
    const telem_metric *metric;

    for (size_t i = 0; (metric = metric_or_op(snapshot, i)); i++)
        if (belongs_to(metric, content))
            add_parts(&parts, metric, node, content);
    for (size_t i = 0; i < parts.count; i++) {
        struct span_part *part = parts.at[i];

        part->figures = figures_of(snapshot, &part->figures.metric);
    }
    list_sort(&parts, by_size);
    return parts;
}
