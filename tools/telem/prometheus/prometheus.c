#include "prometheus/prometheus.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "model/figures.h"
#include "prometheus/names.h"
#include "prometheus/own.h"
#include "prometheus/rows.h"
#include "prometheus/samples.h"
#include "prometheus/stalls.h"

#define TYPICAL_LINE_BYTES 96

struct writer {
    struct prometheus_plan plan;
    struct text *out;
    unsigned rank;               /* BY_RANK, if that label is ours */
    struct text *process_labels; /* by snapshot; each starts with the opening brace */
    struct text labels;          /* of the histogram in hand */
};

static void add_real(struct text *out, double value)
{
    if (isnan(value))
        text_add(out, "NaN");
    else if (isinf(value))
        text_add(out, value > 0 ? "+Inf" : "-Inf");
    else if (value >= 0 && value < 0x1p53 && value == floor(value))
        text_add_u64(out, (uint64_t)value);
    else
        text_add_real(out, value);
}

static void add_histogram(struct writer *writer, const char *family,
                          const struct prometheus_member *member)
{
    const struct text *process = &writer->process_labels[member->snapshot];
    const telem_metric *metric = member->metric;
    struct text *out = writer->out;
    uint64_t below = 0;
    size_t next = 0;

    text_clear(&writer->labels);
    text_add_bytes(&writer->labels, process->data, process->length);
    prometheus_add_labels(&writer->labels, metric, member->renamed, writer->rank);

    for (unsigned i = 0; i < PROMETHEUS_BOUND_COUNT; i++) {
        uint64_t bound_ns = (UINT64_C(1) << (PROMETHEUS_FIRST_BOUND_POWER + i)) - 1;

        while (next < metric->bucket_count && metric->buckets[next].highest_ns <= bound_ns)
            below += metric->buckets[next++].count;
        begin_sample(out, family, "_bucket", &writer->labels);
        text_add(out, ",le=\"");
        add_decimal(out, bound_ns, NS_DECIMALS);
        text_add(out, "\"");
        /* Under load buckets can be ahead of the count, which has to stay in step with the sum. */
        end_sample(out, below < metric->timed_count ? below : metric->timed_count, 0);
    }
    begin_sample(out, family, "_bucket", &writer->labels);
    text_add(out, ",le=\"+Inf\"");
    end_sample(out, metric->timed_count, 0);
    begin_sample(out, family, "_sum", &writer->labels);
    end_sample(out, metric->total_ns, NS_DECIMALS);
    begin_sample(out, family, "_count", &writer->labels);
    end_sample(out, metric->timed_count, 0);
}

static void add_scalar(struct writer *writer, const char *family,
                       const struct prometheus_member *member)
{
    const telem_metric *metric = member->metric;
    struct text *out = writer->out;
    unsigned decimals = metric->unit ? prometheus_unit_decimals(metric->unit) : 0;

    begin_sample(out, family, "", &writer->process_labels[member->snapshot]);
    prometheus_add_labels(out, metric, member->renamed, writer->rank);
    if (metric->kind == TELEM_KIND_COUNTER) {
        end_sample(out, metric->value, decimals);
    } else if (metric->kind == TELEM_KIND_KERNEL) {
        end_sample(out, metric->count, 0);
    } else {
        text_add(out, "} ");
        add_real(out, metric->level / pow(10, decimals));
        text_add(out, "\n");
    }
}

static void add_members(struct writer *writer, const struct prometheus_family *family,
                        const char *name, bool histograms)
{
    for (const struct prometheus_member *member = family->first; member; member = member->next)
        (histograms ? add_histogram : add_scalar)(writer, name, member);
}

static bool is_blank(const char *text)
{
    while (text && *text == ' ')
        text++;
    return !text || !*text;
}

static void add_user_family(struct writer *writer, const struct prometheus_family *family)
{
    static const char *const types[] = {
        [TELEM_KIND_COUNTER] = "counter",
        [TELEM_KIND_GAUGE] = "gauge",
        [TELEM_KIND_TIMER] = "histogram",
    };
    const telem_metric *first = family->first->metric;
    const char *name = keyed_key(family);
    const char *help = is_blank(first->help) ? first->name : first->help;

    add_heading(writer->out, name, types[first->kind], is_blank(help) ? "Unnamed." : help);
    add_members(writer, family, name, first->kind == TELEM_KIND_TIMER);
}

static void add_kernels(struct writer *writer)
{
    const struct prometheus_family *family = &writer->plan.kernels;
    const char *launches = "telem_kernel_launches_total";
    const char *durations = "telem_kernel_duration_seconds";

    if (!family->first)
        return;
    add_heading(writer->out, launches, "counter", "Kernel launches, timed or not.");
    add_members(writer, family, launches, false);
    add_heading(writer->out, durations, "histogram", "Durations of timed kernel launches.");
    add_members(writer, family, durations, true);
}

/*
 * A past grows by figures that its members' own series may have had, and rate() would take each
 * rise for new work. So every fold starts new series, which never change.
 */
static void add_segment_of_past(struct text *out, const telem_process *past)
{
    struct text segment = {0};

    text_format(&segment, "%s+%" PRIu64, past->id, past->folded);
    add_label(out, "segment", segment.data);
    text_free(&segment);
}

static void describe_process(struct text *out, const telem_process *process, bool rank)
{
    text_add(out, "{process=\"");
    prometheus_add_escaped(out, process->name ? process->name : "", true);
    text_add(out, "\"");
    if (process->job)
        add_label(out, "process_job", process->job);
    if (process->folded) {
        add_segment_of_past(out, process);
    } else {
        text_format(out, ",pid=\"%u\"", process->pid);
        add_label(out, "segment", process->id);
    }
    if (rank && process->rank != TELEM_UNKNOWN)
        text_format(out, ",rank=\"%" PRIu64 "\"", process->rank);
}

void prometheus_add_scrape(struct text *out, const struct prometheus_scrape *scrape)
{
    struct writer writer = {
        .out = out,
        .rank = scrape->by & BY_RANK,
        .process_labels = memory_zeroed(scrape->snapshot_count + 1, sizeof(struct text)),
    };

    prometheus_plan_make(&writer.plan, scrape);
    for (size_t i = 0; i < scrape->snapshot_count; i++)
        describe_process(&writer.process_labels[i], telem_snapshot_process(scrape->snapshots[i], 0),
                         writer.rank);
    text_reserve(out,
                 TYPICAL_LINE_BYTES * (writer.plan.series + keyed_count(&writer.plan.families)));
    for (const void *family = NULL; (family = keyed_next(&writer.plan.families, family));)
        add_user_family(&writer, family);
    add_kernels(&writer);
    prometheus_add_rows(out, scrape, &writer.plan, writer.process_labels);
    prometheus_add_stalls(out, scrape, writer.process_labels);
    prometheus_add_own(out, scrape, &writer.plan, writer.process_labels);

    for (size_t i = 0; i < scrape->snapshot_count; i++)
        text_free(&writer.process_labels[i]);
    free(writer.process_labels);
    text_free(&writer.labels);
    prometheus_plan_release(&writer.plan);
}

int prometheus_add_reader(struct text *out, telem_reader *reader, const char *const *globs,
                          size_t glob_count, unsigned by, telem_error *error)
{
    struct prometheus_scrape scrape = {.max_series = PROMETHEUS_DEFAULT_MAX_SERIES,
                                       .by = by,
                                       .dropped_processes = telem_reader_dropped_processes(reader)};
    const telem_remark *remark;
    size_t count = 0;

    while (telem_reader_process(reader, count))
        count++;
    for (size_t i = 0; (remark = telem_reader_remark(reader, i)); i++)
        scrape.skipped_files += remark->skipped;
    telem_snapshot **snapshots = memory_zeroed(count + 1, sizeof(telem_snapshot *));
    for (size_t i = 0; i < count; i++) {
        telem_snapshot *snapshot = telem_snapshot_take_process(
            reader, i, NULL, TELEM_TAKE_NO_EVENTS | (by & BY_ANY_ROWS ? 0 : TELEM_TAKE_NO_ROWS),
            error);

        if (!snapshot) {
            scrape.skipped_files++;
            continue;
        }
        telem_snapshot_filter(snapshot, globs, glob_count);
        snapshots[scrape.snapshot_count++] = snapshot;
    }
    scrape.snapshots = (const telem_snapshot *const *)snapshots;

    bool readable = scrape.snapshot_count > 0 || count == 0;
    if (readable)
        prometheus_add_scrape(out, &scrape);
    for (size_t i = 0; i < scrape.snapshot_count; i++)
        telem_snapshot_free(snapshots[i]);
    free(snapshots);
    if (readable)
        return 0;
    return error ? error->code : -EIO;
}
