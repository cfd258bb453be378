#include "prometheus/own.h"

#include <inttypes.h>

#include "model/late.h"
#include "prometheus/samples.h"

enum process_family { RUNNING, START_TIME, FOLDED, SEGMENT_BYTES, DROPPED_SAMPLES, FAMILY_COUNT };

static const struct {
    const char *name;
    const char *type;
    const char *help;
    unsigned decimals;
} of_processes[FAMILY_COUNT] = {
    [RUNNING] = {"telem_process_running", "gauge",
                 "1 while the process runs, 0 once it has ended."},
    [START_TIME] = {"telem_process_start_time_seconds", "gauge",
                    "When the process made its segment, in Unix time.", NS_DECIMALS},
    [FOLDED] = {"telem_process_folded", "gauge", "Ended members that a job's past holds."},
    [SEGMENT_BYTES] = {"telem_process_segment_bytes", "gauge", "Space that the segment takes."},
    [DROPPED_SAMPLES] = {"telem_process_dropped_samples_total", "counter",
                         "Samples that are missing from the figures."},
};

/* TELEM_UNKNOWN if it has no series in this family. */
static uint64_t process_value(const telem_snapshot *snapshot, enum process_family family)
{
    const telem_process *process = telem_snapshot_process(snapshot, 0);

    switch (family) {
    case RUNNING:
        return process->folded ? TELEM_UNKNOWN : process->state == TELEM_STATE_RUNNING;
    case START_TIME:
        return process->folded ? TELEM_UNKNOWN : process->start_unix_ns;
    case FOLDED:
        return process->folded ? process->folded : TELEM_UNKNOWN;
    case SEGMENT_BYTES:
        return process->used_bytes;
    default:
        return telem_snapshot_summary(snapshot)->dropped_samples;
    }
}

static void add_process_family(struct text *out, const struct prometheus_scrape *scrape,
                               const struct text *labels, enum process_family family)
{
    const char *name = of_processes[family].name;
    size_t start = out->length;

    for (size_t i = 0; i < scrape->snapshot_count; i++) {
        uint64_t value = process_value(scrape->snapshots[i], family);

        if (value == TELEM_UNKNOWN)
            continue;
        if (out->length == start)
            add_heading(out, name, of_processes[family].type, of_processes[family].help);
        begin_sample(out, name, "", &labels[i]);
        end_sample(out, value, of_processes[family].decimals);
    }
}

static void add_errors(struct text *out, const struct prometheus_scrape *scrape,
                       const struct text *labels)
{
    static const char name[] = "telem_process_errors_total";
    const telem_error_count *error;
    size_t start = out->length;

    for (size_t i = 0; i < scrape->snapshot_count; i++) {
        for (size_t k = 0; (error = telem_snapshot_error(scrape->snapshots[i], k)); k++) {
            if (out->length == start)
                add_heading(out, name, "counter", "Recording calls that failed.");
            begin_sample(out, name, "", &labels[i]);
            add_label(out, "cause", error->cause);
            end_sample(out, error->count, 0);
        }
    }
}

/* Returns whether there is any. */
static bool add_causes(struct text *out, const struct prometheus_scrape *scrape,
                       const struct text *labels)
{
    static const char name[] = "telem_process_incomplete";
    const telem_cause *cause;
    size_t start = out->length;

    for (size_t i = 0; i < scrape->snapshot_count; i++) {
        for (size_t k = 0; (cause = telem_snapshot_incomplete(scrape->snapshots[i], k)); k++) {
            if (cause_is_late(cause))
                continue;
            if (out->length == start)
                add_heading(out, name, "gauge",
                            "1 for each cause by which a figure may be too low.");
            begin_sample(out, name, "", &labels[i]);
            add_label(out, "cause", cause->name);
            add_label(out, "advice", cause->advice);
            end_sample(out, 1, 0);
        }
    }
    return out->length > start;
}

static void add_gauge(struct text *out, const char *name, uint64_t value, const char *help)
{
    add_heading(out, name, "gauge", help);
    text_format(out, "%s %" PRIu64 "\n", name, value);
}

void prometheus_add_own(struct text *out, const struct prometheus_scrape *scrape,
                        const struct prometheus_plan *plan, const struct text *labels)
{
    struct text help = {0};

    for (enum process_family family = 0; family < FAMILY_COUNT; family++)
        add_process_family(out, scrape, labels, family);
    add_errors(out, scrape, labels);

    bool incomplete = add_causes(out, scrape, labels);
    add_gauge(
        out, "telem_exporter_incomplete",
        incomplete || scrape->dropped_processes || plan->dropped_series,
        "1 if a process is incomplete, or processes or series were dropped; 0 if all is exact.");
    text_format(&help, "Members of running jobs that are left out: %s.",
                telem_cause_advice("dropped_processes"));
    add_gauge(out, "telem_exporter_dropped_processes", scrape->dropped_processes, help.data);
    add_gauge(out, "telem_exporter_series", plan->series,
              "Series of this scrape that count towards the cap.");
    add_gauge(out, "telem_exporter_dropped_series", plan->dropped_series,
              "Series that the cap kept out of this scrape.");
    add_gauge(out, "telem_exporter_skipped_files", scrape->skipped_files,
              "Files in the directory that are no readable segment.");
    text_free(&help);
}
