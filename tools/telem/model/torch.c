#include "model/torch.h"

#include <string.h>

#define PREFIX "torch."
#define STEP "torch.step"
#define COLLECTIONS "python.gc"
#define PART_COUNTER "torch.step_ns"

static const telem_label label_source = {"source", "record_function"};

static const telem_metric *find(const telem_snapshot *snapshot, telem_kind kind, const char *name,
                                telem_label label)
{
    return telem_snapshot_find(snapshot, kind, name, &label, 1);
}

static telem_tally tally_in(const telem_metric *metric, const struct period *stretch)
{
    if (!stretch)
        return metric->tally;

    const struct period_entry *entry = period_find(stretch, period_key(metric));
    if (!entry)
        return (telem_tally){0};
    return (telem_tally){.value = entry->count, .count = entry->count, .total_ns = entry->total_ns};
}

struct step_time torch_step_time(const telem_snapshot *snapshot)
{
    return torch_step_time_in(snapshot, NULL);
}

struct step_time torch_step_time_in(const telem_snapshot *snapshot, const struct period *stretch)
{
    static const char *const names[STEP_PART_COUNT] = {"data",          "forward",   "backward",
                                                       "communication", "optimizer", "other"};
    const telem_metric *timer = telem_snapshot_find(snapshot, TELEM_KIND_TIMER, STEP, NULL, 0);
    telem_tally step = timer ? tally_in(timer, stretch) : (telem_tally){0};
    struct step_time time = {0};

    if (step.count == 0 || step.total_ns == 0)
        return time;
    for (size_t i = 0; i < STEP_PART_COUNT; i++) {
        const telem_metric *part =
            find(snapshot, TELEM_KIND_COUNTER, PART_COUNTER, (telem_label){"part", names[i]});

        if (!part)
            return time;

        uint64_t part_ns = tally_in(part, stretch).value;
        time.parts[i] = (struct step_part){names[i], part_ns / step.count,
                                           (double)part_ns / (double)step.total_ns};
    }
    time.step_count = step.count;
    time.mean_ns = step.total_ns / step.count;
    return time;
}

static bool is_step_part(const telem_metric *metric)
{
    return metric->kind == TELEM_KIND_COUNTER && strcmp(metric->name, PART_COUNTER) == 0;
}

static bool has_prefix(const char *name)
{
    return strncmp(name, PREFIX, strlen(PREFIX)) == 0;
}

bool torch_wants_row(const telem_metric *metric)
{
    if (metric->kind == TELEM_KIND_TIMER)
        return metric->count > 0 || !has_prefix(metric->name);
    return !is_step_part(metric);
}

bool torch_only_explains(const telem_metric *metric)
{
    return is_step_part(metric) || strcmp(metric->name, COLLECTIONS) == 0;
}

bool torch_is_step(const char *name)
{
    return name && strcmp(name, STEP) == 0;
}

bool torch_is_attached(const telem_snapshot *snapshot)
{
    return find(snapshot, TELEM_KIND_GAUGE, "adapter_attached", (telem_label){"adapter", "torch"});
}

bool torch_is_label(const telem_metric *metric)
{
    return metric->kind == TELEM_KIND_TIMER && metric->label_count == 1 &&
           strcmp(metric->labels->key, label_source.key) == 0 &&
           strcmp(metric->labels->value, label_source.value) == 0;
}

bool torch_feeds(const telem_snapshot *snapshot, const char *name)
{
    if (!name || !torch_is_attached(snapshot))
        return false;
    return has_prefix(name) || strcmp(name, COLLECTIONS) == 0 ||
           find(snapshot, TELEM_KIND_TIMER, name, label_source);
}

bool torch_misses(const telem_snapshot *snapshot, const char *timer)
{
    return timer && find(snapshot, TELEM_KIND_GAUGE, "torch.unseen", (telem_label){"timer", timer});
}

bool torch_may_split(const char *timer)
{
    return strcmp(timer, PREFIX "forward") == 0;
}
