/* Names the rows that account for a total, or for its change: "n=4096, in step > attention". */
#ifndef GATE_EXPLANATION_H
#define GATE_EXPLANATION_H

#include "gate/series.h"

/* Each appends nothing if there are no rows that would tell. `worse` is +1 for a rise, else -1. */
void explain_change(struct text *out, const struct series *series, int worse);
void explain_total(struct text *out, const struct figure *figure, struct sample *sample);

/* Whether it is of sites, and so reads on from a figure: "+80 B at train.py:41, in forward". */
bool explanation_names_sites(const struct text *explanation);

#endif
