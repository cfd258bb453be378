/* Reads a figure off a sample. */
#ifndef MODEL_RULES_MEASURE_H
#define MODEL_RULES_MEASURE_H

#include "model/rules/sample.h"

/* What keeps a figure from being known exactly, the gravest last. */
enum doubt {
    DOUBT_NONE,
    DOUBT_SATURATED,
    DOUBT_NULL_ROW,
    DOUBT_RANK_WITHOUT_VALUE,
    DOUBT_HIDDEN,
    DOUBT_UNSEEN,
    DOUBT_INCOMPLETE,
    DOUBT_UNLISTED,
    DOUBT_TWO_LIBRARIES,
    DOUBT_DETACHED,
    DOUBT_NO_ROWS,
    DOUBT_NO_RANKS,
    DOUBT_SUMMED,
};

/* In bytes or nanoseconds where there is such a unit. The values are NaN if there is none. */
struct reading {
    long double value; /* as recorded */
    long double low;   /* the truth lies between these two */
    long double high;
    bool lacks_metric;
    bool lacks_span;
    bool idle; /* nothing that the figure covers was recorded */
    enum doubt doubt;
    const char *unseen_exception; /* a span of `except in` that the sample lacks, or NULL */
    const telem_metric *metric;   /* the first that the figure covers, if any */
    struct sample *rank; /* the one that has the value of rank_max() or rank_min(), or NULL */
};

struct reading measure(const struct figure *figure, struct sample *sample);

struct reading reading_divide(struct reading top, struct reading bottom);

/* The figure of this one metric, not yet divided by iterations. */
long double measure_metric(const struct figure *figure, const telem_metric *metric);

#endif
