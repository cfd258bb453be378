#include "report/span_records.h"

#include "model/record.h"

/* All that is kept of a timer's span. */
struct known_span {
    uint32_t node : 28; /* its number + 1, once the span is in the tree */
    uint32_t is_noted : 1;
    uint32_t is_open : 1;
    uint32_t is_aside : 1;    /* detached, and no phase of its parent */
    uint32_t may_overlap : 1; /* its children, one another or its end */
};

/* The part of a span that its children, which come by start, may still cover. */
struct cover {
    uint64_t from_ns;
    uint64_t end_ns;
};

/* What came before the span that it lies in. */
struct waiting {
    struct list spans; /* of telem_record, owned */
    struct span_work work;
};

static bool is_span(const telem_record *record)
{
    return record_is_span(record) && record->id;
}

static struct known_span *known_span(struct span_records *records, uint64_t id)
{
    return id_table_get(&records->spans, id, sizeof(struct known_span));
}

/* NULL unless it is in the tree. */
static struct span_node *node_of(struct span_records *records, const struct known_span *span)
{
    return span->node ? records->totals->tree->numbered.at[span->node - 1] : NULL;
}

static bool is_to_come(const struct known_span *span)
{
    return span->is_noted && !span->node;
}

static struct waiting *waiting_for(struct span_records *records, uint64_t id)
{
    keyed_number(&records->waiting, id);
    return keyed_get(&records->waiting, sizeof(struct waiting), NULL);
}

/* The node itself or the nearest above it that comes from the totals, or NULL. */
static struct span_node *nearest_timer(struct span_node *node)
{
    while (node && node->source != span_source_totals)
        node = node->parent;
    return node;
}

static struct span_work work_of(const telem_record *record)
{
    struct span_work work = {0};

    if (record->type == TELEM_RECORD_LAUNCH) {
        work.launches = 1;
        work.launch_ns = known_or_zero(record->duration_ns);
    } else if (record->type == TELEM_RECORD_OP) {
        work.ops = 1;
        work.op_bytes = add_saturating(known_or_zero(record_uint(record, "input_dense_bytes")),
                                       known_or_zero(record_uint(record, "output_dense_bytes")));
    } else if (record->type == TELEM_RECORD_ALLOC && record_flag(record, "counted")) {
        work.allocated_bytes = known_or_zero(record_uint(record, "bytes"));
    } else if (record->type == TELEM_RECORD_SUBMISSION) {
        for (size_t i = 0; i < record->submission->range_count; i++)
            work.submitted_bytes =
                add_saturating(work.submitted_bytes, record->submission->ranges[i].bytes);
    }
    return work;
}

/* The work without what the rows have counted, if the process has any. */
static struct span_work beyond_totals(const struct span_totals *totals, struct span_work work)
{
    if (totals->has_rows)
        work.ops = 0;
    if (totals->has_rows && !totals->late_launches) {
        work.launches = 0;
        work.launch_ns = 0;
    }
    return work;
}

/* To the totals, what lay in nothing but marks was in no span. */
static void take_from_outside(const struct span_totals *totals, const struct span_work *work)
{
    struct span_work *outside = &totals->tree->outside.work;

    outside->ops = subtract_or_zero(outside->ops, work->ops);
    if (!totals->late_launches) {
        outside->launches = subtract_or_zero(outside->launches, work->launches);
        outside->launch_ns = subtract_or_zero(outside->launch_ns, work->launch_ns);
    }
}

/* `node` is NULL for work in no span, or in one that left no record. */
static void add_work(const struct span_totals *totals, struct span_node *node,
                     const struct span_work *work)
{
    if (!node || node->source == span_source_totals) {
        struct span_work rest = beyond_totals(totals, *work);

        span_work_add(node ? &node->work : &totals->tree->outside.work, &rest);
        return;
    }

    struct span_node *timer = nearest_timer(node);
    span_work_add(&node->work, work);
    if (timer && totals->late_launches)
        span_work_add(&timer->work, &(struct span_work){work->launches, work->launch_ns});
    else if (!timer && totals->has_rows)
        take_from_outside(totals, work);
}

static struct span_node *make_node(struct span_totals *totals, struct span_node *parent,
                                   const telem_record *span)
{
    struct span_tree *tree = totals->tree;
    const char *kind = span_kind_name(span->kind);

    /* An open mark comes as a span too. */
    if (totals->has_rows && span->type == TELEM_RECORD_SPAN &&
        span_totals_has_timer(totals, span->name)) {
        /* A path holds only timers, so one that lay in a mark goes beside that mark. */
        struct span_node *node = span_totals_timer_node(totals, nearest_timer(parent), span->name,
                                                        span->labels, span->label_count);

        node->kind = kind;
        return node;
    }

    struct span_node wanted = {
        .parent = parent,
        .name = keyed_intern_text(&tree->names, span->name),
        .labels = labels_intern(&tree->names, span->labels, span->label_count),
        .label_count = span->label_count,
        .source = span_source_rings,
    };
    tree->uses_rings = true;
    return span_tree_node(tree, wanted, kind);
}

/* As if it had no children: a timer's are taken off by the totals, a mark's by cover_parent(). */
static void add_time(struct span_node *node, const struct known_span *span, uint64_t duration_ns)
{
    struct span_node *timer = nearest_timer(node->parent);

    node->count++;
    node->open_count += span->is_open;
    node->open_ns = add_saturating(node->open_ns, span->is_open ? duration_ns : 0);
    node->total_ns = add_saturating(node->total_ns, duration_ns);
    node->self_ns = add_saturating(node->self_ns, duration_ns);
    if (timer && !span->is_aside)
        timer->children_ns = add_saturating(timer->children_ns, duration_ns);
}

/* The child's time that lies in its parent and in no earlier child. */
static uint64_t cover_more(struct span_records *records, const telem_record *child)
{
    struct cover *cover = id_table_get(&records->covers, child->parent, sizeof *cover);
    uint64_t start_ns = child->time_ns > cover->from_ns ? child->time_ns : cover->from_ns;
    uint64_t end_ns = record_end_ns(child) < cover->end_ns ? record_end_ns(child) : cover->end_ns;

    if (end_ns <= start_ns)
        return 0;
    cover->from_ns = end_ns;
    return end_ns - start_ns;
}

/* Takes the child from its parent's self time. Children can overlap, and outlast their parent. */
static void cover_parent(struct span_records *records, const struct known_span *parent,
                         const telem_record *child)
{
    uint64_t covered_ns = cover_more(records, child);
    struct span_node *node = node_of(records, parent);
    struct span_node *timer = nearest_timer(node);

    node->self_ns = subtract_or_zero(node->self_ns, covered_ns);
    if (timer && !parent->is_aside)
        timer->children_ns = subtract_or_zero(timer->children_ns, covered_ns);
}

/* The totals take a timer's children off whole. This gives back what they did not cover. */
static void give_back_overlap(struct span_records *records, struct span_node *timer,
                              const telem_record *child)
{
    uint64_t overlap_ns = record_end_ns(child) - child->time_ns - cover_more(records, child);

    timer->children_ns = subtract_or_zero(timer->children_ns, overlap_ns);
}

/* Its parent is in the tree, or never will be before it. */
static void put_in_tree(struct span_records *records, const telem_record *record)
{
    const struct known_span *parent = known_span(records, record->parent);
    struct known_span *span = known_span(records, record->id);
    struct span_node *parent_node = node_of(records, parent);

    if (span->node)
        return;

    struct span_node *node = make_node(records->totals, parent_node, record);
    span->node = (uint32_t)node->number + 1;
    span->is_aside =
        record->detached &&
        !span_totals_is_phase(records->totals, nearest_timer(parent_node), record->name);
    if (node->source == span_source_rings || span->is_open)
        add_time(node, span, record_end_ns(record) - record->time_ns);
    if (node->source == span_source_rings || span->may_overlap) {
        struct cover *cover = id_table_get(&records->covers, record->id, sizeof *cover);

        *cover = (struct cover){record->time_ns, record_end_ns(record)};
    }
    if (!parent_node || span->is_aside)
        return;
    if (parent_node->source == span_source_rings)
        cover_parent(records, parent, record);
    else if (parent->may_overlap)
        give_back_overlap(records, parent_node, record);
}

/* Adds the work that waited for this span, and moves the spans that did to `ready`. */
static void release_waiting(struct span_records *records, uint64_t id, struct list *ready)
{
    if (!keyed_count(&records->waiting))
        return;
    keyed_number(&records->waiting, id);

    struct waiting *waiting = keyed_find(&records->waiting);
    if (!waiting)
        return;
    add_work(records->totals, node_of(records, known_span(records, id)), &waiting->work);
    for (size_t i = 0; i < waiting->spans.count; i++)
        list_add(ready, waiting->spans.at[i]);
    free((void *)waiting->spans.at);
    *waiting = (struct waiting){0};
}

/* Without recursion, since any number of spans may wait for one another. */
static void put_with_waiting(struct span_records *records, const telem_record *span)
{
    struct list ready = {0};

    put_in_tree(records, span);
    release_waiting(records, span->id, &ready);
    for (size_t i = 0; i < ready.count; i++) {
        const telem_record *child = ready.at[i];

        put_in_tree(records, child);
        release_waiting(records, child->id, &ready);
    }
    list_free_all(&ready);
}

static void add_span(struct span_records *records, const telem_record *span)
{
    if (!is_to_come(known_span(records, span->parent))) {
        put_with_waiting(records, span);
        return;
    }

    telem_record *copy = memory_zeroed(1, sizeof *copy);
    *copy = *span;
    list_add(&waiting_for(records, span->parent)->spans, copy);
}

static void add_other(struct span_records *records, const telem_record *record)
{
    const struct known_span *parent = known_span(records, record->parent);
    struct span_work work = work_of(record);

    if (work.op_bytes || work.allocated_bytes || work.submitted_bytes)
        records->totals->tree->uses_rings = true;
    if (is_to_come(parent))
        span_work_add(&waiting_for(records, record->parent)->work, &work);
    else
        add_work(records->totals, node_of(records, parent), &work);
}

static int by_start(const void *opaque_left, const void *opaque_right)
{
    const telem_record *left = *(const telem_record *const *)opaque_left;
    const telem_record *right = *(const telem_record *const *)opaque_right;

    return compare_numbers(left->time_ns, right->time_ns);
}

static void add_open_until(struct span_records *records, uint64_t time_ns)
{
    if (!records->is_adding)
        list_sort(&records->open, by_start);
    records->is_adding = true;
    for (; records->open_added < records->open.count; records->open_added++) {
        const telem_record *span = records->open.at[records->open_added];

        if (span->time_ns > time_ns)
            break;
        add_span(records, span);
    }
}

void span_records_note(struct span_records *records, const telem_record *record)
{
    if (!is_span(record))
        return;

    struct known_span *known = known_span(records, record->id);
    known->is_noted = true;
    known->may_overlap |= record->detached;
    if (record->parent && (record->detached || !ids_share_thread(record->id, record->parent)))
        known_span(records, record->parent)->may_overlap = true;
}

void span_records_note_open(struct span_records *records, const telem_record *span)
{
    if (!is_span(span))
        return;
    span_records_note(records, span);
    known_span(records, span->id)->is_open = true;
    list_add(&records->open, span);
}

void span_records_add(struct span_records *records, const telem_record *record)
{
    add_open_until(records, record->time_ns);
    if (!is_span(record))
        add_other(records, record);
    else if (!known_span(records, record->id)->is_open)
        add_span(records, record);
}

void span_records_end(struct span_records *records)
{
    add_open_until(records, UINT64_MAX);
    /* What still waits is in or under a loop of parents, which only a damaged segment has. */
    for (struct waiting *waiting = NULL; (waiting = keyed_next(&records->waiting, waiting));) {
        struct list spans = waiting->spans;

        waiting->spans = (struct list){0};
        for (size_t i = 0; i < spans.count; i++)
            put_with_waiting(records, spans.at[i]);
        list_free_all(&spans);
    }
}

const struct span_node *span_records_find(struct span_records *records, uint64_t id)
{
    return node_of(records, known_span(records, id));
}

void span_records_free(struct span_records *records)
{
    id_table_free(&records->spans);
    id_table_free(&records->covers);
    keyed_free(&records->waiting, NULL);
    free((void *)records->open.at);
}
