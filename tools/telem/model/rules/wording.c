/* A ruling in words, for `check` and `watch` alike. */
#include <ctype.h>
#include <inttypes.h>

#include "model/detached.h"
#include "model/rules/coverage.h"
#include "model/rules/ruling.h"

/* Only this much of a name counts towards its distance from another. */
enum { COMPARED_BYTES = 128 };

static const char *const doubts[] = {
    [DOUBT_SATURATED] = "the counter is stuck at its maximum",
    [DOUBT_NULL_ROW] = "work whose span or shape is unknown could tip it; raise TELEM_MAX_ROWS, "
                       "and ask for a span or a shape, not both",
    [DOUBT_RANK_WITHOUT_VALUE] = "on some rank the gauge is unset or not finite, or the launches "
                                 "were not timed",
    [DOUBT_HIDDEN] = "kernels use memory that the program maps, so bytes can move uncounted; "
                     "move them with copy commands, or gate launches",
    [DOUBT_UNSEEN] = "the adapter torch misses some of these spans: they lie in a compiled "
                     "function, the program calls model.forward(x) in place of model(x) or waits "
                     "for a collective's future, or this PyTorch lacks their hook",
    [DOUBT_INCOMPLETE] = "a sample is incomplete",
    [DOUBT_UNLISTED] =
        "some open spans are not listed: they had no room, or their process is folded",
    [DOUBT_TWO_LIBRARIES] = "a process has two copies of the library, and the spans of one do not "
                            "enclose the work of the other; link this release's shared library",
    [DOUBT_DETACHED] = "the span is detached and was never entered, and so encloses nothing",
    [DOUBT_NO_ROWS] = "no rows by span or shape have this figure: they hold no percentiles, a "
                      "counter has them only with by_span, and TELEM_MAX_ROWS=0 or release 1.0 "
                      "keeps none",
    [DOUBT_NO_RANKS] = "no process that records it has a rank; start them with a launcher, or set "
                       "RANK",
    [DOUBT_SUMMED] = "a snapshot is summed over its ranks; check the job, its saved copies or "
                     "-- COMMAND",
};

static const char *why_no_value(const struct rule *rule)
{
    if (rule->term_count == 2)
        return "0 / 0, or a side has no value";
    if (rule->terms[0].kind == FIGURE_VALUE)
        return "the gauge is unset or not finite";
    if (rule->terms[0].kind == FIGURE_STALLED)
        return "snapshot JSON cannot tell; check the job itself, or a saved copy";
    return rule->terms[0].kind >= FIGURE_PERCENTILE ? "nothing was timed, or there are no buckets"
                                                    : "nothing was timed";
}

static void explain_missing(struct text *out, const struct ruling *ruling)
{
    bool everywhere = ruling->affected == ruling->sample_count;

    if (everywhere && !figure_is_of_run(&ruling->missing))
        text_add(out, "no ");
    if (ruling->span_missing) {
        text_add(out, "span ");
        figure_spell_name(out, ruling->missing.name);
    } else {
        figure_spell(out, &ruling->missing);
    }
    if (!everywhere)
        text_format(out, " is missing from %zu of %zu samples", ruling->affected,
                    ruling->sample_count);
    else if (figure_is_of_run(&ruling->missing))
        text_add(out, " needs samples of 'telem bench', or -- COMMAND");
}

static void explain_cause(struct text *out, const struct ruling *ruling)
{
    if (ruling->cause == RULING_MISSING)
        explain_missing(out, ruling);
    else if (ruling->cause == RULING_NO_VALUE)
        text_add(out, why_no_value(ruling->rule));
    else if (ruling->cause == RULING_IN_DOUBT)
        text_add(out, doubts[ruling->doubt]);
    else if (ruling->cause == RULING_BROKEN && ruling->rule->terms[0].kind == FIGURE_STALLED)
        text_add(out, "'telem snapshot' names the rank");
    else if (ruling->doubt == DOUBT_NULL_ROW)
        text_add(out, "at least this much; the span or shape of some work is unknown");
    else if (ruling->method == RULING_BY_MEAN)
        text_add(out, "mean");
    else if (ruling->sample_count > 1 && ruling->method == RULING_BY_MEDIAN)
        text_add(out, "median");
    else if (ruling->sample_count > 1 && ruling->cause == RULING_BROKEN)
        text_format(out, "in %zu of %zu samples", ruling->affected, ruling->sample_count);
}

/* Of the open spans that the figure takes. */
static const telem_open_span *find_oldest(const struct figure *figure,
                                          const telem_snapshot *snapshot)
{
    const telem_open_span *oldest = NULL;
    const telem_open_span *span;

    for (size_t i = 0; (span = telem_snapshot_open_span(snapshot, i)); i++) {
        if (!coverage_takes_open_span(figure, span))
            continue;
        if (!oldest || span->elapsed_ns > oldest->elapsed_ns)
            oldest = span;
    }
    return oldest;
}

void ruling_add_phase(struct text *out, const struct ruling *ruling, const char *lead)
{
    const struct figure *figure = &ruling->rule->terms[0];

    if (ruling->cause != RULING_BROKEN || figure->kind != FIGURE_OPEN)
        return;

    const telem_snapshot *snapshot = ruling->witness->snapshot;
    const telem_open_span *oldest = find_oldest(figure, snapshot);

    if (!oldest || !oldest->detached)
        return;
    text_format(out, "%sthe oldest is in ", lead);
    open_span_spell(out, detached_phase(snapshot, oldest));
}

const char *ruling_host(const struct ruling *ruling)
{
    const telem_process *newest = NULL;
    const telem_process *process;

    if (!ruling->rank)
        return NULL;
    for (size_t i = 0; (process = telem_snapshot_process(ruling->rank->snapshot, i)); i++)
        if (process->host && (!newest || process->start_ns > newest->start_ns))
            newest = process;
    return newest ? newest->host : NULL;
}

static bool has_run_elsewhere(const struct sample *rank, const char *host)
{
    const telem_process *process;

    for (size_t i = 0; (process = telem_snapshot_process(rank->snapshot, i)); i++)
        if (process->host && strcmp(process->host, host) != 0)
            return true;
    return false;
}

void ruling_add_rank(struct text *out, const struct ruling *ruling, const char *lead)
{
    const char *host = ruling_host(ruling);

    if (!ruling->rank)
        return;
    text_format(out, "%srank %" PRIu64, lead, ruling->rank->rank);
    if (host)
        text_format(out, "%s on %s", has_run_elsewhere(ruling->rank, host) ? ", last" : "", host);
}

void ruling_explain(struct text *out, const struct ruling *ruling)
{
    size_t start = out->length;

    explain_cause(out, ruling);
    ruling_add_rank(out, ruling, out->length > start ? "; " : "");
    ruling_add_phase(out, ruling, out->length > start ? "; " : "");
    if (ruling->cause != RULING_BROKEN || !ruling->unseen_exception)
        return;
    if (out->length > start)
        text_add(out, "; ");
    text_add(out, "no span ");
    figure_spell_name(out, ruling->unseen_exception);
    text_add(out, " to except");
}

/* Levenshtein's, without regard to case. */
static size_t edit_distance(const char *from, const char *to)
{
    size_t width = strnlen(to, COMPARED_BYTES);
    size_t row[COMPARED_BYTES + 1];

    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (size_t i = 0; from[i] && i < COMPARED_BYTES; i++) {
        size_t diagonal = row[0]++;

        for (size_t j = 1; j <= width; j++) {
            size_t replaced =
                diagonal + (tolower((unsigned char)from[i]) != tolower((unsigned char)to[j - 1]));
            size_t shifted = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);

            diagonal = row[j];
            row[j] = replaced < shifted ? replaced : shifted;
        }
    }
    return row[width];
}

/* Spells the closest that `metric` comes to what is missing. */
static void spell_counterpart(struct text *out, const struct ruling *ruling,
                              const telem_metric *metric)
{
    const struct figure *wanted = &ruling->missing;
    enum figure_kind kind = wanted->kind == FIGURE_VALUE ? FIGURE_COUNT : wanted->kind;
    struct figure figure =
        figure_of_metric(metric->kind >= TELEM_KIND_TIMER ? kind : FIGURE_VALUE, metric);

    figure.percent = wanted->percent;
    figure.span = wanted->span;
    figure.excepted = wanted->excepted;
    figure.excepted_count = wanted->excepted_count;
    if (!wanted->label_count && !wanted->precision) {
        figure.label_count = 0;
        figure.precision = NULL;
    }
    text_clear(out);
    if (ruling->span_missing)
        figure_spell_name(out, metric->name);
    else
        figure_spell(out, &figure);
}

static const telem_metric *candidate_at(const struct ruling *ruling, size_t index)
{
    if (ruling->missing.of == TELEM_KIND_OP)
        return telem_snapshot_op(ruling->witness->snapshot, index);
    return telem_snapshot_metric(ruling->witness->snapshot, index);
}

static const telem_metric *find_nearest(const struct ruling *ruling, bool timers_only)
{
    struct text wanted = {0};
    struct text spelling = {0};
    const telem_metric *metric;
    const telem_metric *nearest = NULL;
    size_t best = SIZE_MAX;

    figure_spell(&wanted, &ruling->missing);
    for (size_t i = 0; (metric = candidate_at(ruling, i)); i++) {
        /* The name decides, and the rest of the spelling breaks ties. */
        size_t distance = edit_distance(ruling->missing.name, metric->name) * (COMPARED_BYTES + 1);

        if (distance > best || (timers_only && metric->kind != TELEM_KIND_TIMER))
            continue;
        spell_counterpart(&spelling, ruling, metric);
        distance += edit_distance(wanted.data, spelling.data);
        if (distance < best) {
            nearest = metric;
            best = distance;
        }
    }
    text_free(&wanted);
    text_free(&spelling);
    return nearest;
}

/* As `launches` does, which is read as a counter. */
static bool lacks_brackets(const struct ruling *ruling)
{
    struct figure call = {0};

    if (ruling->span_missing || ruling->missing.kind != FIGURE_VALUE)
        return false;
    return figure_set_function(&call, ruling->missing.name) && figure_name_is_optional(&call);
}

void ruling_suggest(struct text *out, const struct ruling *ruling)
{
    bool timers_only = ruling->span_missing || figure_is_of_open_spans(&ruling->missing);

    if (ruling->cause != RULING_MISSING || ruling->affected < ruling->sample_count ||
        !ruling->missing.name)
        return;
    if (lacks_brackets(ruling)) {
        text_format(out, "; did you mean %s()?", ruling->missing.name);
        return;
    }

    const telem_metric *nearest = find_nearest(ruling, timers_only);
    struct text spelling = {0};

    if (!nearest) {
        text_add(out, timers_only ? ", nor any other timer" : ", nor any other metric");
        return;
    }
    spell_counterpart(&spelling, ruling, nearest);
    text_format(out, "; did you mean %s?", spelling.data);
    text_free(&spelling);
}
