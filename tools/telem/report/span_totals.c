#include "report/span_totals.h"

#include <string.h>

#include "model/figures.h"
#include "model/record.h"

/* All the timers of one name, for a path has only names. */
struct timer_name {
    const telem_label *labels; /* if there is only one */
    size_t label_count;
    size_t count;
    bool encloses;   /* it is in some path */
    bool is_entered; /* its detached spans are */
};

static struct timer_name *timer_named(struct span_totals *totals, const char *name)
{
    keyed_text(&totals->timers, name);
    return keyed_find(&totals->timers);
}

bool span_totals_has_timer(struct span_totals *totals, const char *name)
{
    return timer_named(totals, name) != NULL;
}

static bool is_entered(struct span_totals *totals, const char *name)
{
    const struct timer_name *timers = timer_named(totals, name);

    return timers && timers->is_entered;
}

bool span_totals_is_phase(struct span_totals *totals, const struct span_node *parent,
                          const char *name)
{
    return is_entered(totals, name) || (parent && is_entered(totals, parent->name));
}

struct span_node *span_totals_timer_node(struct span_totals *totals, struct span_node *parent,
                                         const char *name, const telem_label *labels,
                                         size_t label_count)
{
    const struct timer_name *timers = timer_named(totals, name);
    struct span_node wanted = {parent, keyed_intern_text(&totals->tree->names, name),
                               .source = span_source_totals};

    if (timers && timers->count == 1) {
        wanted.labels = timers->labels;
        wanted.label_count = timers->label_count;
    } else if (timers && !timers->encloses) {
        wanted.labels = labels_intern(&totals->tree->names, labels, label_count);
        wanted.label_count = label_count;
    }
    return span_tree_node(totals->tree, wanted, span_kind_name(TELEM_SPAN_FUNCTION));
}

/* NULL outside any span. */
static struct span_node *node_of_row(struct span_totals *totals, const telem_row *row)
{
    struct span_node *node = NULL;

    totals->tree->has_unknown |= row->is_null;
    if (row->is_null)
        return span_tree_node(
            totals->tree, (struct span_node){NULL, "(unknown span)", .source = span_source_totals},
            NULL);
    for (size_t i = 0; i < row->depth; i++)
        node = span_totals_timer_node(totals, node, row->path[i], NULL, 0);
    return node;
}

static struct span_node *add_timer_row(struct span_totals *totals, const telem_metric *timer,
                                       const telem_row *row)
{
    struct span_node *parent = node_of_row(totals, row);
    struct span_node *node =
        span_totals_timer_node(totals, parent, timer->name, timer->labels, timer->label_count);

    node->count += row->count;
    node->total_ns = add_saturating(node->total_ns, row->total_ns);
    node->self_ns = add_saturating(node->self_ns, row->total_ns);
    if (parent && (!timer->detached || span_totals_is_phase(totals, parent, timer->name))) {
        parent->children_ns = add_saturating(parent->children_ns, row->total_ns);
        parent->self_is_least |= timer->detached && totals->without_rings;
    }
    return node;
}

static struct span_work work_of_row(const telem_metric *metric, const telem_row *row)
{
    if (metric->kind == TELEM_KIND_KERNEL)
        return (struct span_work){.launches = row->count, .launch_ns = row->total_ns};
    if (metric->kind == TELEM_KIND_OP)
        return (struct span_work){.ops = row->count};
    return (struct span_work){
        .upload_bytes = strcmp(metric->name, "upload_bytes") == 0 ? row->value : 0,
        .download_bytes = strcmp(metric->name, "download_bytes") == 0 ? row->value : 0,
        .copy_bytes = strcmp(metric->name, "copy_bytes") == 0 ? row->value : 0,
    };
}

static void add_row(struct span_totals *totals, const telem_metric *metric, const telem_row *row)
{
    struct span_work work = work_of_row(metric, row);

    if (metric->kind == TELEM_KIND_TIMER) {
        add_timer_row(totals, metric, row);
    } else if (span_work_any(&work) && !(work.launches && totals->late_launches)) {
        struct span_node *node = node_of_row(totals, row);

        span_work_add(node ? &node->work : &totals->tree->outside.work, &work);
    }
}

static bool has_launches_without_path(const telem_metric *metric)
{
    return metric->kind == TELEM_KIND_KERNEL && metric->by_span && metric->by_span_count &&
           metric->by_span[metric->by_span_count - 1].is_null;
}

static void note_names(struct span_totals *totals, const telem_snapshot *snapshot)
{
    bool keeps_all_launches = !telem_snapshot_summary(snapshot)->dropped_launches;
    const telem_metric *metric;

    for (size_t i = 0; (metric = metric_or_op(snapshot, i)); i++) {
        totals->has_rows |= metric->by_span != NULL;
        totals->late_launches |= keeps_all_launches && has_launches_without_path(metric);
        if (metric->kind != TELEM_KIND_TIMER)
            continue;
        keyed_text(&totals->timers, metric->name);

        struct timer_name *timers = keyed_get(&totals->timers, sizeof *timers, NULL);
        *timers = (struct timer_name){
            labels_intern(&totals->tree->names, metric->labels, metric->label_count),
            metric->label_count, timers->count + 1,
            .is_entered = timers->is_entered || metric->entered};
    }
    for (size_t i = 0; (metric = metric_or_op(snapshot, i)); i++) {
        for (size_t k = 0; k < metric->by_span_count; k++) {
            for (size_t level = 0; level < metric->by_span[k].depth; level++) {
                struct timer_name *timers = timer_named(totals, metric->by_span[k].path[level]);

                if (timers)
                    timers->encloses = true;
            }
        }
    }
}

static void add_rows(struct span_totals *totals, const telem_snapshot *snapshot)
{
    const telem_metric *metric;

    for (size_t i = 0; (metric = metric_or_op(snapshot, i)); i++)
        for (size_t k = 0; k < metric->by_span_count; k++)
            add_row(totals, metric, &metric->by_span[k]);
}

void span_totals_add(struct span_totals *totals, const telem_snapshot *snapshot)
{
    note_names(totals, snapshot);
    add_rows(totals, snapshot);
}

/* Within the snapshot's window, and in a dead process up to its last record. */
static uint64_t open_time_ns(const telem_snapshot *snapshot, const telem_open_span *span)
{
    uint64_t window_ns = telem_snapshot_summary(snapshot)->duration_ns;
    uint64_t time_ns = span->elapsed_ns;
    const telem_process *process;

    for (size_t i = 0; (process = telem_snapshot_process(snapshot, i)); i++)
        if (process->pid == span->pid && process->state == TELEM_STATE_DEAD)
            time_ns = subtract_or_zero(known_or_zero(process->last_record_ns), span->start_ns);
    return time_ns < window_ns ? time_ns : window_ns;
}

static void add_open_span(struct span_totals *totals, const telem_snapshot *snapshot,
                          const telem_open_span *span)
{
    bool ends_path = span->name && span->path && span->path_depth > 0 &&
                     strcmp(span->path[span->path_depth - 1], span->name) == 0;

    /* A mark is in no path. */
    if (!ends_path)
        return;

    telem_metric timer = {TELEM_KIND_TIMER, span->name, .detached = span->detached};
    telem_row row = {.path = span->path, .depth = span->path_depth - 1};

    row.count = 1;
    row.total_ns = open_time_ns(snapshot, span);

    struct span_node *node = add_timer_row(totals, &timer, &row);
    node->open_count++;
    node->open_ns = add_saturating(node->open_ns, row.total_ns);
}

struct span_tree span_totals_tree(const telem_snapshot *snapshot)
{
    struct span_tree tree = {0};
    struct span_totals totals = {.tree = &tree, .without_rings = true};
    const telem_open_span *span;

    note_names(&totals, snapshot);
    totals.late_launches = false;
    add_rows(&totals, snapshot);
    for (size_t i = 0; (span = telem_snapshot_open_span(snapshot, i)); i++)
        add_open_span(&totals, snapshot, span);
    span_totals_free(&totals);
    span_tree_finish(&tree);
    return tree;
}

void span_totals_free(struct span_totals *totals)
{
    keyed_free(&totals->timers, NULL);
}
