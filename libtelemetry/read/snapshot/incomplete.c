#include "incomplete.h"

#include <stdlib.h>
#include <string.h>

#include "../metric/causes.h"
#include "../metric/metric.h"
#include "shm/errors.h"

/* By kind: what adapters count, and what they hold above 0 for as long as something is missing. */
static const char *const adapter_metrics[] = {
    [TELEM_KIND_COUNTER] = "adapter_errors", [TELEM_KIND_GAUGE] = "adapter_incomplete"};

static bool add(struct list *causes, const char *name)
{
    return list_append(causes, &(telem_cause){.name = name}, sizeof(telem_cause));
}

static bool add_if_harmful(struct list *causes, const char *name)
{
    return cause_harm(name) == HARM_NONE || add(causes, name);
}

/* A thread that was refused room counts the cause once, and from then on only dropped samples. */
static bool judge_errors(struct list *causes, const struct interval *interval, bool lasts)
{
    const struct totals *now = &interval->part->totals;
    const struct totals *from = interval->from;
    bool dropping = now->head.dropped_samples != from->head.dropped_samples;
    uint32_t refusals = lasts ? interval->part->refusals : 0;

    for (unsigned slot = 0; slot < SHM_ERROR_SLOTS; slot++) {
        bool in_baseline = !dropping && slot < from->head.error_count;
        bool counted = now->errors[slot] != (in_baseline ? from->errors[slot] : 0);
        bool refused = refusals >> slot & 1;

        if ((counted || refused) && !add_if_harmful(causes, shm_error_name(slot)))
            return false;
    }
    return true;
}

static bool is_adapters(const telem_metric *metric)
{
    return metric->kind <= TELEM_KIND_GAUGE &&
           strcmp(metric->name, adapter_metrics[metric->kind]) == 0;
}

static bool judge_adapter(struct list *causes, const telem_metric *metric, bool before)
{
    const char *name = metric->name;

    for (size_t i = 0; i < metric->label_count; i++) {
        if (strcmp(metric->labels[i].key, "cause") == 0)
            name = metric->labels[i].value;
    }
    if (metric->kind == TELEM_KIND_GAUGE)
        return !(metric->level > 0) || add(causes, name);

    bool still_lasts = before && cause_harm(name) == HARM_LASTING;
    if (!metric->value && !still_lasts)
        return true;
    return add_if_harmful(causes, name);
}

/* The first release's adapters had no other way to say that they had not attached. */
static bool judge_old_adapter(struct list *causes, const telem_metric *metric)
{
    bool unattached = metric->kind == TELEM_KIND_GAUGE && metric->level == 0 &&
                      strcmp(metric->name, "adapter_attached") == 0;

    return !unattached || add(causes, "not_attached");
}

/* The place in the part's order from which on its metrics are not below `key`. */
static size_t lower_bound(const struct part *part, const telem_metric *key)
{
    size_t low = 0;
    size_t high = part->totals.head.metric_count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        telem_metric metric;

        entry_metric(part->order[middle], &metric);
        if (telem_metric_compare(&metric, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Judges each of the process's counters, or gauges, in which adapters tell of their losses. */
static bool judge_adapters(struct list *causes, const struct interval *interval, telem_kind kind,
                           bool lasts)
{
    const struct part *part = interval->part;
    const telem_metric key = {.kind = kind, .name = adapter_metrics[kind]};

    for (size_t i = lower_bound(part, &key); i < part->totals.head.metric_count; i++) {
        const struct entry *entry = part->order[i];
        bool counted_before = totals_metric(interval->from, entry->number).count != 0;
        telem_metric metric;

        if (entry->description->kind != kind || strcmp(entry->name, key.name) != 0)
            break;
        interval_metric(interval, entry, &metric, NULL);
        if (!judge_adapter(causes, &metric, lasts && counted_before))
            return false;
    }
    return true;
}

static bool judge_old_adapters(struct list *causes, const struct interval *interval)
{
    const struct part *part = interval->part;

    for (size_t i = 0; i < part->totals.head.metric_count; i++) {
        telem_metric metric;

        if (part->order[i]->description->kind != TELEM_KIND_GAUGE)
            continue;
        interval_metric(interval, part->order[i], &metric, NULL);
        if (!judge_old_adapter(causes, &metric))
            return false;
    }
    return true;
}

/* What was late when a process ended will never come. */
static void give_up_on_late(struct list *causes, size_t first)
{
    telem_cause *items = causes->items;

    for (size_t i = first; i < causes->count; i++) {
        if (strcmp(items[i].name, "records_late") == 0)
            items[i].name = "ended_too_soon";
    }
}

/* Process by process: a sum of gauges would leave out a process that died with launches owed. */
static bool judge_interval(struct list *causes, const struct interval *interval,
                           const telem_process *process)
{
    /* Nothing lasts into a window that began after the exit. */
    bool lasts =
        process->state != TELEM_STATE_EXITED || process->now_ns >= interval->from->head.time_ns;

    if (interval->part->first_format && !judge_old_adapters(causes, interval))
        return false;
    if (!judge_errors(causes, interval, lasts) ||
        !judge_adapters(causes, interval, TELEM_KIND_COUNTER, lasts))
        return false;

    size_t first_of_gauges = causes->count;

    if (!judge_adapters(causes, interval, TELEM_KIND_GAUGE, lasts))
        return false;
    if (process->state != TELEM_STATE_RUNNING)
        give_up_on_late(causes, first_of_gauges);
    return true;
}

static bool judge_sums(struct list *causes, const telem_snapshot *snapshot)
{
    const telem_error_count *errors = snapshot->errors.items;
    const telem_metric *metrics = snapshot->metrics.items;

    for (size_t i = 0; i < snapshot->errors.count; i++) {
        if (errors[i].count && !add_if_harmful(causes, errors[i].cause))
            return false;
    }
    for (size_t i = 0; i < snapshot->metrics.count; i++) {
        if (is_adapters(&metrics[i]) && !judge_adapter(causes, &metrics[i], false))
            return false;
    }
    return true;
}

static int compare_causes(const void *left, const void *right)
{
    return strcmp(((const telem_cause *)left)->name, ((const telem_cause *)right)->name);
}

/* The first release added a negative duration like any other, which wrapped the total. */
static bool has_wrapped_total(const telem_snapshot *snapshot)
{
    const telem_metric *metrics = snapshot->metrics.items;

    /* Those with buckets come last. */
    for (size_t i = snapshot->metrics.count; i-- > 0 && metrics[i].kind >= TELEM_KIND_TIMER;) {
        size_t count = metrics[i].bucket_count;
        uint64_t longest_ns = count ? metrics[i].buckets[count - 1].lowest_ns : 0;

        if (longest_ns > INT64_MAX && metrics[i].total_ns < longest_ns)
            return true;
    }
    return false;
}

/* Adds what every kind of snapshot shows alike, and leaves each cause once, with its advice. */
static bool settle(telem_snapshot *snapshot)
{
    struct list *list = &snapshot->incomplete;
    const telem_process *processes = snapshot->processes.items;
    size_t kept = 0;

    for (size_t i = 0; i < snapshot->processes.count; i++) {
        if (processes[i].memory_partial && !add(list, shm_error_name(SHM_ERROR_TOO_MANY_STORAGES)))
            return false;
        if (processes[i].joined.missing_ranks && !add(list, "missing_ranks"))
            return false;
        if (processes[i].joined.stale && !add(list, "stale_host"))
            return false;
    }
    if (has_wrapped_total(snapshot) && !add(list, shm_error_name(SHM_ERROR_NEGATIVE_DURATION)))
        return false;
    if (snapshot->summary.dropped_processes && !add(list, "dropped_processes"))
        return false;
    /* Dropped samples are named only where no cause explains them. */
    if (snapshot->summary.dropped_samples && !list->count && !add(list, "dropped_samples"))
        return false;
    list_sort(list, sizeof(telem_cause), compare_causes);

    telem_cause *causes = list->items;
    for (size_t i = 0; i < list->count; i++) {
        if (!kept || compare_causes(&causes[kept - 1], &causes[i]))
            causes[kept++] = (telem_cause){causes[i].name, telem_cause_advice(causes[i].name)};
    }
    list->count = kept;
    return true;
}

bool incomplete_from_intervals(telem_snapshot *snapshot, const struct interval *intervals)
{
    const telem_process *processes = snapshot->processes.items;

    for (size_t i = 0; i < snapshot->processes.count; i++) {
        if (!judge_interval(&snapshot->incomplete, &intervals[i], &processes[i]))
            return false;
    }
    return settle(snapshot);
}

bool incomplete_add_lasting(telem_snapshot *snapshot, const struct part *part)
{
    const struct interval from_now_on = {part, &part->totals};
    struct list causes = {0};
    bool judged = judge_errors(&causes, &from_now_on, true) &&
                  judge_adapters(&causes, &from_now_on, TELEM_KIND_COUNTER, true);
    const telem_cause *lasting = causes.items;

    /* The names may be the part's, which the snapshot can outlive. */
    for (size_t i = 0; judged && i < causes.count; i++) {
        const char *name = arena_text(&snapshot->arena, lasting[i].name, strlen(lasting[i].name));

        judged = name && add(&snapshot->incomplete, name);
    }
    free(causes.items);
    return judged;
}

bool incomplete_from_sums(telem_snapshot *snapshot, bool stated)
{
    const telem_metric *metrics = snapshot->metrics.items;

    for (size_t i = 0; !stated && i < snapshot->metrics.count; i++) {
        if (!judge_old_adapter(&snapshot->incomplete, &metrics[i]))
            return false;
    }
    return judge_sums(&snapshot->incomplete, snapshot) && settle(snapshot);
}

/* A cause of `later` passes only if it does not last, and has a count that has been subtracted. */
bool incomplete_from_difference(telem_snapshot *difference, const telem_snapshot *later)
{
    const telem_cause *causes = later->incomplete.items;
    struct list counted = {0};
    bool judged = add(&counted, "dropped_samples") && judge_sums(&counted, later);

    list_sort(&counted, sizeof(*causes), compare_causes);
    for (size_t i = 0; judged && i < later->incomplete.count; i++) {
        if (cause_harm(causes[i].name) == HARM_LASTING ||
            !bsearch(&causes[i], counted.items, counted.count, sizeof(*causes), compare_causes))
            judged = add(&difference->incomplete, causes[i].name);
    }
    free(counted.items);
    return judged && incomplete_from_sums(difference, true);
}
