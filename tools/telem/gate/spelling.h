/* How a report names a figure, or one row of it. */
#ifndef GATE_SPELLING_H
#define GATE_SPELLING_H

#include "model/rules/figure.h"

/* `row` may be NULL. */
void spell_figure_or_row(struct text *out, const struct figure *figure, const telem_row *row,
                         telem_by by);

#endif
