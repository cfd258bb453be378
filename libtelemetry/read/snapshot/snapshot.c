/* The life of a snapshot, and looking things up in one. */
#include "snapshot.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../attach/claims.h"
#include "../attach/roll.h"
#include "../metric/metric.h"

telem_snapshot *snapshot_new(void)
{
    telem_snapshot *snapshot = calloc(1, sizeof(*snapshot));

    if (!snapshot)
        return NULL;
    snapshot->claims = -1;
    snapshot->summary = (telem_summary){.duration_ns = TELEM_UNKNOWN,
                                        .iterations = TELEM_UNKNOWN,
                                        .wall_ns = TELEM_UNKNOWN,
                                        .cpu_ns = TELEM_UNKNOWN,
                                        .peak_memory_bytes = TELEM_UNKNOWN};
    return snapshot;
}

telem_snapshot *telem_snapshot_hold(telem_snapshot *snapshot)
{
    __atomic_fetch_add(&snapshot->borrowers, 1, __ATOMIC_RELAXED);
    return snapshot;
}

bool snapshot_borrow(telem_snapshot *snapshot, const telem_snapshot *lender)
{
    if (!list_append(&snapshot->lenders, (const void *)&lender, sizeof(void *)))
        return false;
    telem_snapshot_hold((telem_snapshot *)lender);
    return true;
}

void snapshot_release_claims(telem_snapshot *snapshot)
{
    if (snapshot->claims < 0)
        return;
    claims_release(snapshot->claims);
    close(snapshot->claims);
    snapshot->claims = -1;
}

void snapshot_unlock(telem_snapshot *snapshot)
{
    struct part *parts = snapshot->parts.items;

    if (!snapshot->locked)
        return;
    for (size_t i = 0; i < snapshot->parts.count; i++)
        window_close(&parts[i].window);
    snapshot_release_claims(snapshot);
    roll_close(snapshot->roll);
    snapshot->roll = NULL;
    snapshot->locked = false;
}

static void destroy(telem_snapshot *snapshot)
{
    struct part *parts = snapshot->parts.items;

    /* A sum's parts are its lenders'. */
    for (size_t i = 0; !snapshot->lenders.count && i < snapshot->parts.count; i++)
        part_release(&parts[i]);
    free(snapshot->processes.items);
    free(snapshot->metrics.items);
    free(snapshot->launches.items);
    free(snapshot->submissions.items);
    free(snapshot->open_spans.items);
    free(snapshot->threads.items);
    free(snapshot->errors.items);
    free(snapshot->incomplete.items);
    free(snapshot->context.items);
    free(snapshot->parts.items);
    free(snapshot->lenders.items);
    arena_release(&snapshot->arena);
    free(snapshot);
}

/* Gives up one use of `snapshot`, and puts it in front of `doomed` if that was the last. */
static telem_snapshot *let_go(telem_snapshot *snapshot, telem_snapshot *doomed)
{
    /* Acquire and release: whoever destroys it must come after every other thread's last use. */
    if (__atomic_fetch_sub(&snapshot->borrowers, 1, __ATOMIC_ACQ_REL))
        return doomed;
    snapshot->next_doomed = doomed;
    return snapshot;
}

void telem_snapshot_free(telem_snapshot *snapshot)
{
    if (!snapshot)
        return;
    snapshot_unlock(snapshot);
    for (telem_snapshot *doomed = let_go(snapshot, NULL), *rest; doomed; doomed = rest) {
        rest = doomed->next_doomed;
        for (size_t i = 0; i < doomed->lenders.count; i++)
            rest = let_go(((telem_snapshot **)doomed->lenders.items)[i], rest);
        destroy(doomed);
    }
}

static int compare_processes(const void *left_index, const void *right_index, void *processes)
{
    size_t first = *(const size_t *)left_index;
    size_t second = *(const size_t *)right_index;
    const telem_process *left = (const telem_process *)processes + first;
    const telem_process *right = (const telem_process *)processes + second;

    if (!left->folded != !right->folded)
        return COMPARE(left->folded, right->folded);
    if (left->rank != right->rank)
        return COMPARE(left->rank, right->rank);
    return left->start_unix_ns != right->start_unix_ns
               ? COMPARE(left->start_unix_ns, right->start_unix_ns)
               : COMPARE(first, second);
}

void snapshot_order_processes(const telem_process *processes, size_t count, size_t *order)
{
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof(*order), compare_processes, (void *)processes);
}

static int compare_origins(const struct origin *left, const struct origin *right)
{
    if (left->process != right->process)
        return COMPARE(left->process, right->process);
    if (left->lane != right->lane)
        return COMPARE(left->lane, right->lane);
    return COMPARE(left->sequence, right->sequence);
}

static int compare_launches(const void *left_item, const void *right_item)
{
    const struct listed_launch *left = left_item;
    const struct listed_launch *right = right_item;
    int order = COMPARE(left->launch.time_ns, right->launch.time_ns);

    return order ? order : compare_origins(&left->origin, &right->origin);
}

static int compare_submissions(const void *left_item, const void *right_item)
{
    const struct listed_submission *left = left_item;
    const struct listed_submission *right = right_item;
    int order = COMPARE(left->submission.time_ns, right->submission.time_ns);

    return order ? order : compare_origins(&left->origin, &right->origin);
}

static int compare_errors(const void *left, const void *right)
{
    return strcmp(((const telem_error_count *)left)->cause,
                  ((const telem_error_count *)right)->cause);
}

static uint64_t count_folded(const telem_snapshot *snapshot)
{
    const telem_process *processes = snapshot->processes.items;
    uint64_t count = 0;

    for (size_t i = 0; i < snapshot->processes.count; i++)
        count += processes[i].folded;
    return count;
}

void snapshot_finish(telem_snapshot *snapshot)
{
    telem_summary *summary = &snapshot->summary;
    const telem_metric *metrics = snapshot->metrics.items;
    telem_error_count *errors = snapshot->errors.items;

    list_sort(&snapshot->launches, sizeof(struct listed_launch), compare_launches);
    list_sort(&snapshot->submissions, sizeof(struct listed_submission), compare_submissions);
    list_sort(&snapshot->errors, sizeof(telem_error_count), compare_errors);
    summary->process_count = snapshot->processes.count;
    /* JSON states the number, and lists no past. */
    if (!summary->folded_processes)
        summary->folded_processes = count_folded(snapshot);
    summary->metric_count = snapshot->metrics.count;
    while (summary->metric_count && metrics[summary->metric_count - 1].kind == TELEM_KIND_OP)
        summary->metric_count--;
    summary->op_count = snapshot->metrics.count - summary->metric_count;
    summary->launch_count = snapshot->launches.count;
    summary->submission_count = snapshot->submissions.count;
    summary->open_span_count = snapshot->open_spans.count;
    summary->thread_count = snapshot->threads.count;
    summary->error_count = snapshot->errors.count;
    summary->incomplete_count = snapshot->incomplete.count;
    summary->context_count = snapshot->context.count;
    for (size_t i = 0; i < summary->error_count; i++)
        errors[i].advice = telem_cause_advice(errors[i].cause);
}

bool snapshot_count_error(telem_snapshot *snapshot, const char *cause, uint64_t count)
{
    telem_error_count *errors = snapshot->errors.items;
    telem_error_count added = {.cause = cause, .count = count};

    for (size_t i = 0; i < snapshot->errors.count; i++) {
        if (strcmp(errors[i].cause, cause) == 0) {
            errors[i].count = saturating_add(errors[i].count, count);
            return true;
        }
    }
    return !count || list_append(&snapshot->errors, &added, sizeof(added));
}

const telem_summary *telem_snapshot_summary(const telem_snapshot *snapshot)
{
    return &snapshot->summary;
}

static const void *item_at(const struct list *list, size_t index, size_t size)
{
    return index < list->count ? (const char *)list->items + index * size : NULL;
}

const telem_process *telem_snapshot_process(const telem_snapshot *snapshot, size_t index)
{
    return item_at(&snapshot->processes, index, sizeof(telem_process));
}

const telem_metric *telem_snapshot_metric(const telem_snapshot *snapshot, size_t index)
{
    return index < snapshot->summary.metric_count
               ? (const telem_metric *)snapshot->metrics.items + index
               : NULL;
}

const telem_metric *telem_snapshot_op(const telem_snapshot *snapshot, size_t index)
{
    const telem_summary *summary = &snapshot->summary;

    return index < summary->op_count
               ? (const telem_metric *)snapshot->metrics.items + summary->metric_count + index
               : NULL;
}

const telem_cause *telem_snapshot_incomplete(const telem_snapshot *snapshot, size_t index)
{
    return item_at(&snapshot->incomplete, index, sizeof(telem_cause));
}

const telem_label *telem_snapshot_context(const telem_snapshot *snapshot, size_t index)
{
    return item_at(&snapshot->context, index, sizeof(telem_label));
}

const telem_launch_record *telem_snapshot_launch(const telem_snapshot *snapshot, size_t index)
{
    return item_at(&snapshot->launches, index, sizeof(struct listed_launch));
}

const telem_submission *telem_snapshot_submission(const telem_snapshot *snapshot, size_t index)
{
    return item_at(&snapshot->submissions, index, sizeof(struct listed_submission));
}

const telem_open_span *telem_snapshot_open_span(const telem_snapshot *snapshot, size_t index)
{
    return item_at(&snapshot->open_spans, index, sizeof(telem_open_span));
}

const telem_thread *telem_snapshot_thread(const telem_snapshot *snapshot, size_t index)
{
    return item_at(&snapshot->threads, index, sizeof(telem_thread));
}

const telem_error_count *telem_snapshot_error(const telem_snapshot *snapshot, size_t index)
{
    return item_at(&snapshot->errors, index, sizeof(telem_error_count));
}

const telem_metric *telem_snapshot_lookup(const telem_snapshot *snapshot, const telem_metric *key)
{
    if (!snapshot->metrics.count)
        return NULL;
    return bsearch(key, snapshot->metrics.items, snapshot->metrics.count, sizeof(*key),
                   metrics_order);
}

const telem_metric *telem_snapshot_find(const telem_snapshot *snapshot, telem_kind kind,
                                        const char *name, const telem_label *labels,
                                        size_t label_count)
{
    telem_label sorted[TELEM_MAX_KEYS];
    telem_metric key = {.kind = kind, .name = name, .labels = sorted, .label_count = label_count};

    if (label_count > TELEM_MAX_KEYS || (label_count && !labels))
        return NULL;
    for (size_t i = 0; i < label_count; i++)
        sorted[i] = labels[i];
    labels_sort(sorted, label_count);
    return telem_snapshot_lookup(snapshot, &key);
}

const telem_metric *telem_snapshot_find_kernel(const telem_snapshot *snapshot, const char *name,
                                               const char *precision)
{
    telem_metric key = {.kind = TELEM_KIND_KERNEL, .name = name, .precision = precision};

    return telem_snapshot_lookup(snapshot, &key);
}

const telem_metric *snapshot_misses(const telem_snapshot *snapshot, const telem_metric *hits)
{
    static const char hits_suffix[] = "_hits";
    static const char misses_suffix[] = "_misses";
    char name[TELEM_MAX_STRING + sizeof(misses_suffix)];

    if (!hits || hits->kind != TELEM_KIND_COUNTER)
        return NULL;

    const char *suffix = strrchr(hits->name, '_');
    if (!suffix || strcmp(suffix, hits_suffix) != 0 || suffix - hits->name > TELEM_MAX_STRING)
        return NULL;

    telem_metric key = *hits;
    memcpy(mempcpy(name, hits->name, (size_t)(suffix - hits->name)), misses_suffix,
           sizeof(misses_suffix));
    key.name = name;
    return telem_snapshot_lookup(snapshot, &key);
}

double telem_snapshot_hit_rate(const telem_snapshot *snapshot, const telem_metric *hits)
{
    const telem_metric *misses = snapshot_misses(snapshot, hits);

    if (!misses || !(hits->value | misses->value))
        return NAN;
    return (double)hits->value / ((double)hits->value + (double)misses->value);
}

static bool matches_any(const char *name, const char *const *globs, size_t glob_count)
{
    for (size_t i = 0; i < glob_count; i++) {
        if (fnmatch(globs[i], name, 0) == 0)
            return true;
    }
    return false;
}

/* Keeps the items whose name, a string at `name_offset`, matches one of the globs. */
static void keep_matching(struct list *list, size_t size, size_t name_offset,
                          const char *const *globs, size_t glob_count)
{
    char *items = list->items;
    size_t kept = 0;

    for (size_t i = 0; i < list->count; i++) {
        const char *name;

        memcpy((void *)&name, items + i * size + name_offset, sizeof(name));
        if (matches_any(name ? name : "", globs, glob_count))
            memmove(items + kept++ * size, items + i * size, size);
    }
    list->count = kept;
}

/* What says that a counter of bytes may be wrong must stay for as long as that counter does. */
static bool doubts_bytes(const char *name)
{
    return strcmp(name, "open_mappings") == 0 || strcmp(name, "closed_mappings") == 0 ||
           strcmp(name, "misjudged_bytes") == 0;
}

static void keep_matching_metrics(struct list *list, const char *const *globs, size_t glob_count)
{
    telem_metric *metrics = list->items;
    bool keeps_bytes = false;
    size_t kept = 0;

    for (size_t i = 0; i < list->count; i++) {
        if (fnmatch("*_bytes", metrics[i].name, 0) == 0)
            keeps_bytes |= matches_any(metrics[i].name, globs, glob_count);
    }
    for (size_t i = 0; i < list->count; i++) {
        const char *name = metrics[i].name;

        if (matches_any(name, globs, glob_count) || (keeps_bytes && doubts_bytes(name)))
            metrics[kept++] = metrics[i];
    }
    list->count = kept;
}

void telem_snapshot_filter(telem_snapshot *snapshot, const char *const *globs, size_t glob_count)
{
    if (!glob_count)
        return;
    keep_matching_metrics(&snapshot->metrics, globs, glob_count);
    keep_matching(&snapshot->launches, sizeof(struct listed_launch),
                  offsetof(struct listed_launch, launch.kernel), globs, glob_count);
    keep_matching(&snapshot->open_spans, sizeof(telem_open_span), offsetof(telem_open_span, name),
                  globs, glob_count);
    if (!matches_any("submissions", globs, glob_count))
        snapshot->submissions.count = 0;
    snapshot->filtered = true;
    snapshot_finish(snapshot);
}
