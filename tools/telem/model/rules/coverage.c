#include "model/rules/coverage.h"

#include "model/torch.h"

/* With more metrics of one name than this, they are found by their labels. */
enum { MOST_SCANNED = 16 };

static const telem_metric *metric_at(const struct sample *sample, telem_kind kind, size_t index)
{
    if (kind == TELEM_KIND_OP)
        return telem_snapshot_op(sample->snapshot, index);
    return telem_snapshot_metric(sample->snapshot, index);
}

/* The index of the first metric of this kind and name, or of where it would be. */
static size_t first_named(const struct sample *sample, telem_kind kind, const char *name)
{
    const telem_summary *summary = telem_snapshot_summary(sample->snapshot);
    const telem_metric bare = {.kind = kind, .name = name ? name : ""};
    size_t low = 0;
    size_t high = kind == TELEM_KIND_OP ? summary->op_count : summary->metric_count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (telem_metric_compare(metric_at(sample, kind, middle), &bare) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_named(const telem_metric *metric, telem_kind kind, const char *name)
{
    return metric && metric->kind == kind && (!name || strcmp(metric->name, name) == 0);
}

static struct list *labelled(struct sample *sample, telem_kind kind, const char *name,
                             telem_label label, bool *added)
{
    keyed_number(&sample->by_label, kind);
    keyed_text(&sample->by_label, name);
    keyed_text(&sample->by_label, label.key);
    keyed_text(&sample->by_label, label.value);
    return keyed_get(&sample->by_label, sizeof(struct list), added);
}

/* Once for each name: the entry without a label marks it as done. */
static void index_by_label(struct sample *sample, telem_kind kind, const char *name, size_t first)
{
    bool is_new;

    labelled(sample, kind, name, (telem_label){0}, &is_new);
    if (!is_new)
        return;
    for (size_t at = first; is_named(metric_at(sample, kind, at), kind, name); at++) {
        const telem_metric *metric = metric_at(sample, kind, at);

        for (size_t i = 0; i < metric->label_count; i++)
            list_add(labelled(sample, kind, name, metric->labels[i], NULL), metric);
    }
}

/* The shortest list that holds all metrics with the figure's labels, or NULL if none helps. */
static const struct list *shortlist(const struct figure *figure, struct sample *sample,
                                    telem_kind kind, size_t first)
{
    const struct list *best = NULL;

    index_by_label(sample, kind, figure->name, first);
    for (size_t i = 0; i < figure->label_count; i++) {
        const struct list *list = labelled(sample, kind, figure->name, figure->labels[i], NULL);

        /* Of a kernel, a key that no label has may be one of its shape. */
        if (list->count == 0 && kind >= TELEM_KIND_KERNEL)
            continue;
        if (!best || list->count < best->count)
            best = list;
    }
    return best;
}

static const char *label_of(const telem_metric *metric, const char *key)
{
    for (size_t i = 0; i < metric->label_count; i++)
        if (strcmp(metric->labels[i].key, key) == 0)
            return metric->labels[i].value;
    return NULL;
}

static const telem_value *shape_value(const telem_row *row, const char *key)
{
    for (size_t i = 0; i < row->shape_count; i++)
        if (strcmp(row->shape[i].key, key) == 0)
            return &row->shape[i];
    return NULL;
}

/* NaN unless the text is a plain number. */
static long double number_of(const char *text)
{
    struct amount amount;
    char cause[CAUSE_SIZE];

    if (!amount_parse(text, DIMENSION_NUMBER, &amount, cause))
        return NAN;
    if (amount.percent || amount.looks_grouped || amount.dimension != DIMENSION_NUMBER)
        return NAN;
    return amount.value;
}

/* Only rows tell a shape's keys, so with none to look at any key may be one. */
static bool may_be_shape(const telem_metric *metric, const telem_label *label)
{
    if (metric->kind < TELEM_KIND_KERNEL || isnan(number_of(label->value)))
        return false;
    for (size_t i = 0; i < metric->by_shape_count; i++)
        if (metric->by_shape[i].is_null || shape_value(&metric->by_shape[i], label->key))
            return true;
    return metric->by_shape_count == 0;
}

static bool may_have_label(const telem_metric *metric, const telem_label *label)
{
    const char *value = label_of(metric, label->key);

    return value ? strcmp(value, label->value) == 0 : may_be_shape(metric, label);
}

static void add_if_covered(struct list *covered, const struct figure *figure,
                           const telem_metric *metric)
{
    for (size_t i = 0; i < figure->label_count; i++)
        if (!may_have_label(metric, &figure->labels[i]))
            return;
    if (figure->precision &&
        (!metric->precision || strcmp(figure->precision, metric->precision) != 0))
        return;
    list_add(covered, metric);
}

static struct list covered_of_kind(const struct figure *figure, struct sample *sample,
                                   telem_kind kind)
{
    size_t first = first_named(sample, kind, figure->name);
    bool many = is_named(metric_at(sample, kind, first + MOST_SCANNED), kind, figure->name);
    const struct list *few = NULL;
    struct list covered = {0};

    if (many && figure->label_count)
        few = shortlist(figure, sample, kind, first);
    if (few) {
        for (size_t i = 0; i < few->count; i++)
            add_if_covered(&covered, figure, few->at[i]);
        return covered;
    }
    for (size_t at = first; is_named(metric_at(sample, kind, at), kind, figure->name); at++)
        add_if_covered(&covered, figure, metric_at(sample, kind, at));
    return covered;
}

/* A record_function often stands beside a span of its name, and their sum would count twice. */
static void prefer_own_timers(struct list *covered)
{
    size_t kept = 0;

    for (size_t i = 0; i < covered->count; i++)
        if (!torch_is_label(covered->at[i]))
            covered->at[kept++] = covered->at[i];
    if (kept > 0)
        covered->count = kept;
}

struct list coverage_metrics(const struct figure *figure, struct sample *sample)
{
    struct list covered = covered_of_kind(figure, sample, figure->of);

    if (covered.count == 0 && figure->kind == FIGURE_VALUE)
        return covered_of_kind(figure, sample, TELEM_KIND_GAUGE);
    if (figure->name)
        prefer_own_timers(&covered);
    return covered;
}

static bool has_shape(const struct figure *figure, const telem_metric *metric, const telem_row *row)
{
    for (size_t i = 0; i < figure->label_count; i++) {
        const telem_label *label = &figure->labels[i];
        const telem_value *value = shape_value(row, label->key);

        if (label_of(metric, label->key))
            continue;
        if (!value || value->value != number_of(label->value))
            return false;
    }
    return true;
}

static bool lies_in(const telem_row *row, const char *span)
{
    for (size_t i = 0; i < row->depth; i++)
        if (row->path[i] && strcmp(row->path[i], span) == 0)
            return true;
    return false;
}

bool coverage_takes_row(const struct figure *figure, const telem_metric *metric,
                        const telem_row *row, telem_by by)
{
    if (telem_breakdown_of(by)->has_shape)
        return has_shape(figure, metric, row);
    for (size_t i = 0; i < figure->excepted_count; i++)
        if (lies_in(row, figure->excepted[i]))
            return false;
    return !figure->span || lies_in(row, figure->span);
}

bool coverage_asks_for_shape(const struct figure *figure, const telem_metric *metric)
{
    for (size_t i = 0; i < figure->label_count; i++)
        if (!label_of(metric, figure->labels[i].key))
            return true;
    return false;
}

bool coverage_takes_open_span(const struct figure *figure, const telem_open_span *span)
{
    if (figure->name)
        return span->name && strcmp(span->name, figure->name) == 0;
    return !span->detached || span->is_async;
}
