#include "prometheus/stalls.h"

#include <inttypes.h>

#include "model/figures.h"
#include "model/processes.h"
#include "model/stall.h"
#include "prometheus/group.h"
#include "prometheus/samples.h"

/* Some 30 years. Without a series, the rule would judge the job by its other ranks. */
#define NO_LIMIT_NS UINT64_C(1000000000000000000)

enum stall_family { OLDEST_SPAN, PROGRESS_AGE, STALL_LIMIT, WORLD_SIZE, STALL_FAMILY_COUNT };

static const struct {
    const char *name;
    const char *help;
    unsigned decimals;
} families[STALL_FAMILY_COUNT] = {
    [OLDEST_SPAN] = {"telem_process_oldest_span_age_seconds",
                     "For how long the oldest open span has been open; 0 if none is.", NS_DECIMALS},
    [PROGRESS_AGE] = {"telem_process_progress_age_seconds",
                      "Time since the threads that do its work last had a span, launch or record.",
                      NS_DECIMALS},
    [STALL_LIMIT] = {"telem_process_stall_limit_seconds",
                     "For how long it may make no progress where it stands.", NS_DECIMALS},
    [WORLD_SIZE] = {"telem_process_world_size", "The number of ranks in its job."},
};

static uint64_t oldest_span_age_ns(const telem_snapshot *snapshot)
{
    const telem_open_span *span;
    uint64_t oldest_ns = 0;

    for (size_t i = 0; (span = telem_snapshot_open_span(snapshot, i)); i++)
        if (span->elapsed_ns != TELEM_UNKNOWN && span->elapsed_ns > oldest_ns)
            oldest_ns = span->elapsed_ns;
    return oldest_ns;
}

static void add_span(struct text *out, const struct position *position)
{
    struct text path = {0};

    position_path(&path, position);
    if (position_can_stall(position))
        add_label(out, "span", text_string(&path));
    text_free(&path);
}

/* As opposed to a worker that the rank has started. */
static bool is_oldest_of_rank(const struct prometheus_scrape *scrape, const telem_process *process)
{
    for (size_t i = 0; i < scrape->snapshot_count; i++) {
        const telem_process *other = telem_snapshot_process(scrape->snapshots[i], 0);

        if (other->state != TELEM_STATE_RUNNING || other->rank != process->rank)
            continue;
        if (other->start_ns < process->start_ns && processes_compare_jobs(other, process) == 0)
            return false;
    }
    return true;
}

static uint64_t limit_of(const struct prometheus_scrape *scrape, const struct position *position)
{
    if (position->age_ns == TELEM_UNKNOWN)
        return TELEM_UNKNOWN;
    if (position_awaits_work(position) && is_oldest_of_rank(scrape, position->process))
        return NO_LIMIT_NS;
    return position->limit_ns;
}

static void add_process(struct text samples[STALL_FAMILY_COUNT],
                        const struct prometheus_scrape *scrape, const telem_snapshot *snapshot,
                        const struct text *labels)
{
    const struct position position = position_of(snapshot);
    const uint64_t values[STALL_FAMILY_COUNT] = {
        [OLDEST_SPAN] = oldest_span_age_ns(snapshot),
        [PROGRESS_AGE] = position.age_ns,
        [STALL_LIMIT] = limit_of(scrape, &position),
        [WORLD_SIZE] = telem_snapshot_process(snapshot, 0)->world_size,
    };

    for (enum stall_family family = 0; family < STALL_FAMILY_COUNT; family++) {
        if (values[family] == TELEM_UNKNOWN)
            continue;
        begin_sample(&samples[family], families[family].name, "", labels);
        if (family == STALL_LIMIT)
            add_span(&samples[family], &position);
        end_sample(&samples[family], values[family], families[family].decimals);
    }
}

void prometheus_add_stalls(struct text *out, const struct prometheus_scrape *scrape,
                           const struct text *labels)
{
    struct text samples[STALL_FAMILY_COUNT] = {0};
    struct text own = {0};

    for (size_t i = 0; i < scrape->snapshot_count; i++) {
        const telem_process *process = telem_snapshot_process(scrape->snapshots[i], 0);

        if (process->state != TELEM_STATE_RUNNING || process->joined.stale)
            continue;
        text_clear(&own);
        text_add_bytes(&own, labels[i].data, labels[i].length);
        if (!(scrape->by & BY_RANK) && process->rank != TELEM_UNKNOWN)
            text_format(&own, ",rank=\"%" PRIu64 "\"", process->rank);
        prometheus_add_group(&own, scrape, process);
        add_process(samples, scrape, scrape->snapshots[i], &own);
    }
    for (enum stall_family family = 0; family < STALL_FAMILY_COUNT; family++) {
        if (samples[family].length > 0) {
            add_heading(out, families[family].name, "gauge", families[family].help);
            text_add_bytes(out, samples[family].data, samples[family].length);
        }
        text_free(&samples[family]);
    }
    text_free(&own);
}
