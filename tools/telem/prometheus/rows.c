#include "prometheus/rows.h"

#include "model/figures.h"
#include "prometheus/samples.h"

enum family {
    OP_CALLS,
    OP_SECONDS,
    SPAN_CALLS,
    SPAN_SECONDS,
    SHAPE_CALLS,
    SHAPE_SECONDS,
    SPAN_VALUE,
    FAMILIES,
};

static const struct {
    const char *name;
    const char *help;
} families[FAMILIES] = {
    [OP_CALLS] = {"telem_op_calls_total", "Ops that were recorded, timed or not."},
    [OP_SECONDS] = {"telem_op_seconds_total", "The time of the timed ops."},
    [SPAN_CALLS] = {"telem_by_span_calls_total",
                    "Samples of a timer, launches or ops inside a path of spans."},
    [SPAN_SECONDS] = {"telem_by_span_seconds_total", "Their time."},
    [SHAPE_CALLS] = {"telem_by_shape_calls_total", "Launches or ops that had one shape."},
    [SHAPE_SECONDS] = {"telem_by_shape_seconds_total", "Their time."},
    [SPAN_VALUE] = {"telem_by_span_value_total",
                    "What a counter gained inside a path of spans, in its own unit."},
};

/* Where the figures of a tally go. */
struct destination {
    enum family calls;
    enum family seconds;
    enum family value; /* if counters can have such rows */
};

static const struct destination of_ops = {OP_CALLS, OP_SECONDS};

/* The breakdowns that are exported: those up to the last that is listed here. */
static const struct destination of_rows[] = {
    [TELEM_BY_SPAN] = {SPAN_CALLS, SPAN_SECONDS, SPAN_VALUE},
    [TELEM_BY_SHAPE] = {SHAPE_CALLS, SHAPE_SECONDS},
};

enum { EXPORTED = sizeof(of_rows) / sizeof(of_rows[0]) };

struct writer {
    struct text samples[FAMILIES];
    struct text metric; /* the labels of the one in hand */
    struct text labels; /* and of its row */
    struct text row;
};

/* With \ before the characters that would let two rows be spelt alike. */
static void add_name(struct text *out, const char *name)
{
    for (; *name; name++) {
        if (strchr("\\>=(", *name))
            text_add_char(out, '\\');
        text_add_char(out, *name);
    }
}

/* Never empty, which to Prometheus means absent. */
static void spell_row(struct text *out, const telem_row *row)
{
    text_clear(out);
    for (size_t i = 0; i < row->depth; i++) {
        text_add(out, i ? " > " : "");
        add_name(out, row->path[i]);
    }
    for (size_t i = 0; i < row->shape_count; i++) {
        text_add(out, i ? " " : "");
        add_name(out, row->shape[i].key);
        text_add(out, "=");
        text_add_u64(out, row->shape[i].value);
    }
    if (!out->length)
        text_add(out, row->is_null ? "(unknown)" : "(none)");
}

static void add_sample(struct writer *writer, enum family family, uint64_t value, unsigned decimals)
{
    begin_sample(&writer->samples[family], families[family].name, "", &writer->labels);
    end_sample(&writer->samples[family], value, decimals);
}

static void start_labels(struct writer *writer)
{
    text_clear(&writer->labels);
    text_add(&writer->labels, writer->metric.data);
}

static void add_tally(struct writer *writer, const struct destination *destination, telem_kind kind,
                      const telem_tally *tally)
{
    if (kind == TELEM_KIND_COUNTER) {
        add_sample(writer, destination->value, tally->value, 0);
    } else {
        add_sample(writer, destination->calls, tally->count, 0);
        add_sample(writer, destination->seconds, tally->total_ns, NS_DECIMALS);
    }
}

static void add_rows(struct writer *writer, const telem_metric *metric, telem_by by)
{
    for (size_t i = 0; i < metric->by[by].count; i++) {
        const telem_row *row = &metric->by[by].at[i];

        start_labels(writer);
        spell_row(&writer->row, row);
        add_label(&writer->labels, telem_breakdown_of(by)->name, writer->row.data);
        add_tally(writer, &of_rows[by], metric->kind, &row->tally);
    }
}

static uint64_t count_series(const telem_metric *metric, unsigned choices)
{
    uint64_t tallies = metric->kind == TELEM_KIND_OP;

    for (unsigned by = 0; by < EXPORTED; by++) {
        if (by_is_chosen(choices, by))
            tallies += metric->by[by].count;
    }
    return metric->kind == TELEM_KIND_COUNTER ? tallies : 2 * tallies;
}

static void add_metric(struct writer *writer, const struct prometheus_scrape *scrape,
                       struct prometheus_plan *plan, const struct text *process,
                       const telem_metric *metric)
{
    uint64_t series = count_series(metric, scrape->by);

    if (!series || !prometheus_plan_admits(plan, scrape, series))
        return;
    text_clear(&writer->metric);
    text_add(&writer->metric, process->data);
    prometheus_add_labels(&writer->metric, metric, true, scrape->by | BY_ANY_ROWS);
    if (metric->kind == TELEM_KIND_OP) {
        start_labels(writer);
        add_tally(writer, &of_ops, metric->kind, &metric->tally);
    }
    for (unsigned by = 0; by < EXPORTED; by++) {
        if (by_is_chosen(scrape->by, by))
            add_rows(writer, metric, by);
    }
}

void prometheus_add_rows(struct text *out, const struct prometheus_scrape *scrape,
                         struct prometheus_plan *plan, const struct text *labels)
{
    struct writer writer = {0};
    const telem_metric *metric;

    for (size_t i = 0; i < scrape->snapshot_count; i++) {
        const telem_snapshot *snapshot = scrape->snapshots[i];
        size_t first =
            scrape->by & BY_ANY_ROWS ? 0 : telem_snapshot_summary(snapshot)->metric_count;

        for (size_t k = first; (metric = metric_or_op(snapshot, k)); k++)
            add_metric(&writer, scrape, plan, &labels[i], metric);
    }
    for (size_t i = 0; i < FAMILIES; i++) {
        if (writer.samples[i].length)
            add_heading(out, families[i].name, "counter", families[i].help);
        text_add(out, text_string(&writer.samples[i]));
        text_free(&writer.samples[i]);
    }
    text_free(&writer.metric);
    text_free(&writer.labels);
    text_free(&writer.row);
}
