#include "model/rules/measure.h"

#include "model/processes.h"
#include "model/rules/coverage.h"
#include "model/rules/hidden.h"
#include "model/torch.h"

enum { AMOUNT, TIMED, TOTAL, SUM_COUNT };

/* Bounds on a counter's value or a count, on the timed count, and on the total time. */
struct sums {
    long double low[SUM_COUNT];
    long double high[SUM_COUNT];
};

/* Narrows `sums` to the rows that the figure takes. The null row may lie on either side. */
static void narrow(struct sums *sums, const long double *whole, const struct figure *figure,
                   const telem_metric *metric, telem_by by)
{
    struct sums part = {0};

    for (size_t at = 0; at < metric->by[by].count; at++) {
        const telem_row *row = &metric->by[by].at[at];
        const long double of_row[] = {
            [AMOUNT] = metric->kind == TELEM_KIND_COUNTER ? row->value : row->count,
            [TIMED] = metric->kind == TELEM_KIND_TIMER ? row->count : row->timed_count,
            [TOTAL] = row->total_ns,
        };

        if (!row->is_null && !coverage_takes_row(figure, metric, row, by))
            continue;
        for (size_t i = 0; i < SUM_COUNT; i++) {
            part.low[i] += row->is_null ? 0 : of_row[i];
            part.high[i] += of_row[i];
        }
    }
    /* Spans and shapes are kept apart, so of both at once only bounds are known. */
    for (size_t i = 0; i < SUM_COUNT; i++) {
        sums->high[i] =
            sums->high[i] < whole[i] ? fminl(sums->high[i], part.high[i]) : part.high[i];
        sums->low[i] = fmaxl(0, sums->low[i] + part.low[i] - whole[i]);
    }
}

static void raise_doubt(struct reading *reading, enum doubt doubt)
{
    if (doubt > reading->doubt)
        reading->doubt = doubt;
}

static void set_exactly(struct reading *reading, long double value)
{
    reading->value = value;
    reading->low = value;
    reading->high = value;
}

static void add_metric(struct sums *sums, struct reading *reading, const struct figure *figure,
                       const telem_metric *metric)
{
    long double scale = figure->kind == FIGURE_VALUE ? amount_of_unit(metric->unit).value : 1;
    long double whole[] = {metric->count, metric->timed_count, metric->total_ns};
    bool by_shape = coverage_asks_for_shape(figure, metric);
    struct sums own;

    if (metric->kind == TELEM_KIND_COUNTER)
        whole[AMOUNT] = metric->value;
    if (metric->kind == TELEM_KIND_GAUGE)
        whole[AMOUNT] = isfinite(metric->level) ? metric->level : NAN;
    memcpy(own.low, whole, sizeof whole);
    memcpy(own.high, whole, sizeof whole);
    if (figure_is_by_span(figure))
        narrow(&own, whole, figure, metric, TELEM_BY_SPAN);
    if (by_shape)
        narrow(&own, whole, figure, metric, TELEM_BY_SHAPE);
    for (size_t i = 0; i < SUM_COUNT; i++) {
        sums->low[i] += own.low[i] * scale;
        sums->high[i] += own.high[i] * scale;
    }
    if (figure_is_by_span(figure) && !metric->by_span)
        raise_doubt(reading, DOUBT_NO_ROWS);
    if (by_shape && (!metric->by_shape || figure->kind >= FIGURE_PERCENTILE))
        raise_doubt(reading, DOUBT_NO_ROWS);
    if (metric->saturating && metric->value == UINT64_MAX)
        raise_doubt(reading, DOUBT_SATURATED);
}

/* A percentile or the maximum. */
static long double from_buckets(const struct figure *figure, const struct list *covered)
{
    telem_metric sum = {.kind = figure->of};
    telem_bucket *room = NULL;
    long double value = NAN;

    for (size_t i = 0; i < covered->count; i++) {
        const telem_metric *metric = covered->at[i];
        telem_bucket *larger = memory_zeroed(sum.bucket_count + metric->bucket_count, sizeof *room);

        telem_metric_add(&sum, metric, larger);
        free(room);
        room = larger;
    }
    if (figure->kind == FIGURE_PERCENTILE)
        value = known_or_nan(telem_metric_percentile(&sum, figure->percent));
    else if (sum.bucket_count)
        value = sum.buckets[sum.bucket_count - 1].highest_ns;
    free(room);
    return value;
}

static void set_bounds(struct reading *reading, const struct sums *sums, size_t which)
{
    reading->value = sums->low[which];
    reading->low = sums->low[which];
    reading->high = sums->high[which];
}

static void set_mean(struct reading *reading, const struct sums *sums)
{
    set_exactly(reading, NAN);
    if (sums->high[TIMED] == 0)
        return;
    reading->low = sums->low[TOTAL] / sums->high[TIMED];
    reading->high = INFINITY;
    if (sums->low[TIMED] > 0) {
        reading->value = sums->low[TOTAL] / sums->low[TIMED];
        reading->high = sums->high[TOTAL] / sums->low[TIMED];
    }
}

static struct reading add_up(const struct figure *figure, const struct list *covered)
{
    struct reading reading = {.metric = covered->count ? covered->at[0] : NULL};
    struct sums sums = {0};

    for (size_t i = 0; i < covered->count; i++)
        add_metric(&sums, &reading, figure, covered->at[i]);
    reading.idle = sums.high[AMOUNT] == 0;

    bool ran_untimed = !reading.idle && sums.high[TIMED] == 0;

    if (figure->kind == FIGURE_VALUE || figure->kind == FIGURE_COUNT)
        set_bounds(&reading, &sums, AMOUNT);
    else if (figure->kind == FIGURE_MEAN)
        set_mean(&reading, &sums);
    else if (figure->kind != FIGURE_TOTAL)
        set_exactly(&reading, from_buckets(figure, covered));
    else if (ran_untimed)
        set_exactly(&reading, NAN);
    else
        set_bounds(&reading, &sums, TOTAL);
    if (reading.low < reading.high)
        raise_doubt(&reading, DOUBT_NULL_ROW);
    return reading;
}

long double measure_metric(const struct figure *figure, const telem_metric *metric)
{
    void *only = (void *)metric;

    return add_up(figure, &(struct list){.at = &only, .count = 1}).value;
}

/* A dismissed worker was not stuck. In an interval, the ended would grow older for ever. */
static bool has_left_its_spans(const struct sample *sample, const telem_process *process)
{
    if (!process || process->state == TELEM_STATE_RUNNING)
        return false;
    for (size_t i = 0; i < sample->killed.count; i++)
        if (sample->killed.at[i] == process)
            return false;
    return sample->is_interval || process_is_dismissed(sample->snapshot, process);
}

static bool has_unlisted_spans(const struct sample *sample)
{
    const telem_process *process;

    for (size_t i = 0; (process = telem_snapshot_process(sample->snapshot, i)); i++)
        if (process->unlisted_spans && !has_left_its_spans(sample, process))
            return true;
    return false;
}

static void look_at_open_spans(struct reading *reading, const struct figure *figure,
                               const struct sample *sample)
{
    const telem_open_span *span;
    const telem_open_span *asked = NULL;
    bool is_left = false;
    long double oldest_ns = 0;
    size_t count = 0;

    for (size_t i = 0; (span = telem_snapshot_open_span(sample->snapshot, i)); i++) {
        if (!coverage_takes_open_span(figure, span))
            continue;
        if (!asked || asked->pid != span->pid || asked->process_id != span->process_id)
            is_left = has_left_its_spans(sample,
                                         process_of(sample->snapshot, span->process_id, span->pid));
        asked = span;
        reading->lacks_metric = false;
        if (is_left)
            continue;
        oldest_ns = fmaxl(oldest_ns, known_or_nan(span->elapsed_ns));
        count++;
    }
    set_exactly(reading, figure->kind == FIGURE_OPEN ? oldest_ns : count);
    if (has_unlisted_spans(sample))
        raise_doubt(reading, DOUBT_UNLISTED);
}

enum span_state { SPAN_UNSEEN, SPAN_ENCLOSES, SPAN_NOT_ENTERED };

static enum span_state state_of_span(const char *span, struct sample *sample)
{
    const struct figure figure = {.kind = FIGURE_COUNT, .of = TELEM_KIND_TIMER, .name = span};
    struct list timers = coverage_metrics(&figure, sample);
    enum span_state state = timers.count ? SPAN_ENCLOSES : SPAN_UNSEEN;

    for (size_t i = 0; i < timers.count; i++) {
        const telem_metric *timer = timers.at[i];

        if (timer->detached && !timer->entered)
            state = SPAN_NOT_ENTERED;
    }
    free(timers.at);
    return state;
}

static void look_at_span(struct reading *reading, const char *span, struct sample *sample)
{
    enum span_state state = state_of_span(span, sample);

    reading->lacks_span = state == SPAN_UNSEEN;
    if (state == SPAN_NOT_ENTERED)
        raise_doubt(reading, DOUBT_DETACHED);
}

/* A rule is in force before the span that it excepts has first run, so that one may be unseen. */
static void look_at_exception(struct reading *reading, const char *span, struct sample *sample)
{
    enum span_state state = state_of_span(span, sample);

    if (state == SPAN_UNSEEN)
        reading->unseen_exception = span;
    if (state == SPAN_NOT_ENTERED) {
        /* Any of what was counted may have been that span's work. */
        raise_doubt(reading, DOUBT_DETACHED);
        reading->low = 0;
    }
}

static void look_at_mappings(struct reading *reading, const char *counter, struct sample *sample)
{
    if (!hidden_bytes_in(sample->snapshot, counter))
        return;
    raise_doubt(reading, DOUBT_HIDDEN);
    reading->low = fmaxl(0, reading->low - hidden_excess_in(sample->snapshot, counter));
}

static void look_for_unseen_spans(struct reading *reading, const struct figure *figure,
                                  const telem_snapshot *snapshot)
{
    if (torch_misses(snapshot, figure->name)) {
        reading->lacks_metric = false;
        raise_doubt(reading, DOUBT_UNSEEN);
        if (figure->kind == FIGURE_COUNT && torch_may_split(figure->name))
            reading->low = 0;
    }
    if (torch_misses(snapshot, figure->span)) {
        reading->lacks_span = false;
        raise_doubt(reading, DOUBT_UNSEEN);
    }
    for (size_t i = 0; i < figure->excepted_count; i++) {
        if (torch_misses(snapshot, figure->excepted[i])) {
            reading->low = 0;
            raise_doubt(reading, DOUBT_UNSEEN);
        }
    }
}

/* Samples that are not in the figure can only raise a sum or a maximum, but move the rest. */
static void allow_for_doubt(struct reading *reading, const struct figure *figure)
{
    if (reading->doubt == DOUBT_NONE || reading->doubt == DOUBT_NULL_ROW)
        return;
    if (reading->doubt == DOUBT_NO_ROWS)
        set_exactly(reading, NAN);
    else if (figure->kind == FIGURE_MEAN || figure->kind == FIGURE_PERCENTILE)
        reading->low = 0;
    reading->high = INFINITY;
}

static struct reading measure_stall(const struct figure *figure, const struct sample *sample)
{
    struct reading reading = {0};

    set_exactly(&reading, sample->stalled_ns);
    if (sample_is_incomplete(sample))
        raise_doubt(&reading, DOUBT_INCOMPLETE);
    allow_for_doubt(&reading, figure);
    return reading;
}

struct reading measure(const struct figure *figure, struct sample *sample)
{
    if (figure->kind == FIGURE_STALLED)
        return measure_stall(figure, sample);
    if (figure_is_of_run(figure)) {
        long double value = sample->run[figure->kind] / sample_divisor(sample, figure, NULL);

        return (struct reading){
            .lacks_metric = isnan(value), .value = value, .low = value, .high = value};
    }

    struct list covered = coverage_metrics(figure, sample);
    struct reading reading = add_up(figure, &covered);
    long double divisor = sample_divisor(sample, figure, reading.metric);

    reading.lacks_metric = figure->name && covered.count == 0;
    free(covered.at);
    if (figure_is_of_open_spans(figure))
        look_at_open_spans(&reading, figure, sample);
    if (figure->kind == FIGURE_VALUE)
        look_at_mappings(&reading, figure->name, sample);
    if (figure->span)
        look_at_span(&reading, figure->span, sample);
    for (size_t i = 0; i < figure->excepted_count; i++)
        look_at_exception(&reading, figure->excepted[i], sample);
    if (figure_is_by_span(figure) && sample_has_two_libraries(sample)) {
        raise_doubt(&reading, DOUBT_TWO_LIBRARIES);
        if (figure->excepted_count)
            reading.low = 0;
    }
    look_for_unseen_spans(&reading, figure, sample->snapshot);
    if (sample_is_incomplete(sample))
        raise_doubt(&reading, DOUBT_INCOMPLETE);
    allow_for_doubt(&reading, figure);
    reading.value /= divisor;
    reading.low /= divisor;
    reading.high /= divisor;
    return reading;
}

struct reading reading_divide(struct reading top, struct reading bottom)
{
    const long double corners[] = {top.low / bottom.low, top.low / bottom.high,
                                   top.high / bottom.low, top.high / bottom.high};
    struct reading ratio = {.doubt = top.doubt > bottom.doubt ? top.doubt : bottom.doubt,
                            .unseen_exception = top.unseen_exception,
                            .rank = top.rank ? top.rank : bottom.rank,
                            .value = top.value / bottom.value,
                            .low = NAN,
                            .high = NAN};

    if (isnan(top.low) || isnan(bottom.low))
        return ratio;
    for (size_t i = 0; i < sizeof corners / sizeof *corners; i++) {
        ratio.low = fminl(ratio.low, corners[i]);
        ratio.high = fmaxl(ratio.high, corners[i]);
    }
    return ratio;
}
