#include "model/rules/sample.h"

#include "base/list.h"
#include "model/late.h"

static bool has_running_process(const telem_snapshot *snapshot)
{
    const telem_process *process;

    for (size_t i = 0; (process = telem_snapshot_process(snapshot, i)); i++)
        if (process->state == TELEM_STATE_RUNNING)
            return true;
    return false;
}

struct sample sample_of(telem_snapshot *snapshot)
{
    const telem_summary *summary = telem_snapshot_summary(snapshot);

    return (struct sample){.snapshot = snapshot,
                           .stalled_ns = has_running_process(snapshot) ? NAN : 0,
                           .run = {known_or_nan(summary->wall_ns), known_or_nan(summary->cpu_ns),
                                   known_or_nan(summary->peak_memory_bytes)}};
}

static void release_list(void *list)
{
    free(((struct list *)list)->at);
}

/* NOLINTNEXTLINE(misc-no-recursion): a rank has no ranks */
void sample_release(struct sample *sample)
{
    for (size_t i = 0; i < sample->ranks.count; i++)
        sample_release(&sample->ranks.at[i]);
    free(sample->ranks.at);
    free((void *)sample->killed.at);
    if (!sample->borrowed)
        telem_snapshot_free(sample->snapshot);
    keyed_free(&sample->by_label, release_list);
}

static bool is_spoilt_by(const struct sample *sample, const telem_cause *cause)
{
    if (sample->is_interval && cause_is_late(cause))
        return false;
    return !sample->ignores_missing_ranks || strcmp(cause->name, "missing_ranks") != 0;
}

bool sample_is_incomplete(const struct sample *sample)
{
    const telem_cause *cause;

    for (size_t i = 0; (cause = telem_snapshot_incomplete(sample->snapshot, i)); i++)
        if (is_spoilt_by(sample, cause))
            return true;
    return false;
}

/* An exec also leaves two segments of one pid, but only the first is dead. */
static const telem_process **last_with_pid(struct keyed *seen, const telem_process *process,
                                           uint64_t rank)
{
    keyed_text(seen, process->host);
    keyed_number(seen, process->pid);
    keyed_number(seen, rank);
    keyed_number(seen, process->state);
    return (const telem_process **)keyed_get(seen, sizeof(void *), NULL);
}

/* A pid that was used again belongs to a process that began after the other had ended. */
static bool are_twins(const telem_process *process, const telem_process *other)
{
    return process->pid && other && other != process && process->start_ns < other->now_ns &&
           other->start_ns < process->now_ns;
}

static bool find_twins(const telem_snapshot *snapshot)
{
    struct keyed seen = {0};
    const telem_process *process;
    bool found = false;

    for (size_t i = 0; !found && (process = telem_snapshot_process(snapshot, i)); i++) {
        const telem_process **last = last_with_pid(&seen, process, process->rank);

        found = are_twins(process, *last);
        *last = process;
    }
    /* A rank that is set late, as the adapter `torch` does, reaches only one of the copies. */
    for (size_t i = 0; !found && (process = telem_snapshot_process(snapshot, i)); i++)
        found = are_twins(process, *last_with_pid(&seen, process, TELEM_UNKNOWN));
    keyed_free(&seen, NULL);
    return found;
}

bool sample_has_two_libraries(struct sample *sample)
{
    if (sample->libraries == LIBRARIES_UNKNOWN)
        sample->libraries = find_twins(sample->snapshot) ? TWO_LIBRARIES : ONE_LIBRARY;
    return sample->libraries == TWO_LIBRARIES;
}

static bool grows_with_iterations(const struct figure *figure, const telem_metric *metric)
{
    switch (figure->kind) {
    case FIGURE_WALL_TIME:
    case FIGURE_CPU_TIME:
    case FIGURE_COUNT:
    case FIGURE_TOTAL:
        return true;
    case FIGURE_VALUE:
        return !metric || metric->kind != TELEM_KIND_GAUGE;
    default:
        return false;
    }
}

long double sample_divisor(const struct sample *sample, const struct figure *figure,
                           const telem_metric *metric)
{
    uint64_t iterations = telem_snapshot_summary(sample->snapshot)->iterations;

    if (iterations == 0 || iterations == TELEM_UNKNOWN)
        return 1;
    return grows_with_iterations(figure, metric) ? iterations : 1;
}
