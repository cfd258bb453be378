/* Google Benchmark's files do not say which counters are rates, of which more is better. */
#ifndef GATE_RATES_H
#define GATE_RATES_H

#include "gate/samples.h"

/* A gauge's value in each of a side's samples; NaN where there is none. */
struct gauge_values {
    const struct samples *samples;
    const long double *at;
};

/* Whether it rises as the time falls, among one side's samples or from one side to the other. */
bool gauge_is_rate(struct gauge_values base, struct gauge_values next);

#endif
