/* What a figure covers: every metric of its name that has its labels, and some of their rows. */
#ifndef MODEL_RULES_COVERAGE_H
#define MODEL_RULES_COVERAGE_H

#include "base/list.h"
#include "model/rules/sample.h"

/* The metrics that the figure may cover. Release the list with free(). */
struct list coverage_metrics(const struct figure *figure, struct sample *sample);

/* Whether some of the figure's labels are none of the metric's, and so values of a shape. */
bool coverage_asks_for_shape(const struct figure *figure, const telem_metric *metric);

/* Whether a row that is not the null row has the figure's shape, or lies where it says. */
bool coverage_takes_row(const struct figure *figure, const telem_metric *metric,
                        const telem_row *row, telem_by by);

/* With no name, open() leaves out the spans that were asked to be detached: they may last. */
bool coverage_takes_open_span(const struct figure *figure, const telem_open_span *span);

#endif
