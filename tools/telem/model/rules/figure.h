/* A figure is one number of a sample, such as p99(step). Reports and rules spell it alike. */
#ifndef MODEL_RULES_FIGURE_H
#define MODEL_RULES_FIGURE_H

#include <telemetry/reader.h>

#include "base/text.h"
#include "model/rules/amount.h"

enum figure_kind {
    FIGURE_WALL_TIME, /* the first three describe a command's run, and no metric */
    FIGURE_CPU_TIME,
    FIGURE_PEAK_MEMORY,
    FIGURE_VALUE, /* of a counter or gauge */
    FIGURE_COUNT,
    FIGURE_MEAN,
    FIGURE_TOTAL,
    FIGURE_PERCENTILE,
    FIGURE_MAX,
    FIGURE_OPEN, /* the age of the oldest open span */
    FIGURE_OPEN_COUNT,
    FIGURE_STALLED /* for how long the job has stalled */
};

#define RUN_FIGURE_COUNT FIGURE_VALUE

struct figure {
    enum figure_kind kind;
    telem_kind of; /* TELEM_KIND_COUNTER stands for gauges too */
    double percent;
    const char *name;          /* NULL: all of that kind */
    const telem_label *labels; /* of kernels and ops also shape values */
    size_t label_count;
    const char *precision;
    const char *span;            /* unless NULL, only what happened inside a span of this timer */
    const char *const *excepted; /* but for what happened inside a span of one of these */
    size_t excepted_count;
};

/* What ends a name that is not in quotes, besides white space. */
#define NAME_DELIMITERS "(){}<>=!/,#\"'"

static inline bool figure_is_of_run(const struct figure *figure)
{
    return figure->kind < RUN_FIGURE_COUNT;
}

static inline bool figure_is_of_open_spans(const struct figure *figure)
{
    return figure->kind == FIGURE_OPEN || figure->kind == FIGURE_OPEN_COUNT;
}

/* Whether its function may have empty brackets, as launches() and open() do. */
static inline bool figure_name_is_optional(const struct figure *figure)
{
    return figure->of != TELEM_KIND_TIMER || figure_is_of_open_spans(figure) ||
           figure->kind == FIGURE_STALLED;
}

static inline bool figure_is_by_span(const struct figure *figure)
{
    return figure->span || figure->excepted_count;
}

/* Borrows the metric's strings. */
struct figure figure_of_metric(enum figure_kind kind, const telem_metric *metric);

/* Sets `kind` and `of` from a function's name, such as "launches" or "kernel_p99.9". */
bool figure_set_function(struct figure *figure, const char *function);

/* The name of its function; NULL for a plain value and for a percentile. */
const char *figure_function(const struct figure *figure);

/* Append the figure, or one name, as a file of rules takes it. */
void figure_spell(struct text *out, const struct figure *figure);
void figure_spell_name(struct text *out, const char *name);

/* Appends the line that scopes rules to this one benchmark, which may be NULL. */
void figure_spell_scope(struct text *out, const char *benchmark);

/* `metric` gives a counter's or gauge's unit, and may be NULL. */
enum dimension figure_dimension(const struct figure *figure, const telem_metric *metric);

/* Whether it wanders by nature, as times and peak memory do, and so is never judged exactly. */
bool figure_is_noisy(const struct figure *figure, const telem_metric *metric);

#endif
