/* What other recording calls need of gauges. */
#ifndef RECORD_METRICS_H
#define RECORD_METRICS_H

#include "process.h"

/* Returns the new level. */
double metrics_gauge_add(struct process *process, telem_gauge gauge, double amount);

/* Sets the gauge to `level` unless it is higher already. */
void metrics_gauge_raise(struct process *process, telem_gauge gauge, double level);

#endif
