/*
 * Work comes in steps. One of 3 s would make a rate read 0, 0, 80, so rates are means over a few
 * steps. The pace is how long one takes.
 */
#ifndef MODEL_DASHBOARD_PACE_H
#define MODEL_DASHBOARD_PACE_H

#include "model/history.h"

/* The timer or kernel that says most about how the work goes, such as a step; or NULL. */
const telem_metric *pace_leader(const telem_snapshot *figures);

/* 0 if the work is even. `leader` may be NULL. */
uint64_t pace_of(const struct history *history, const telem_metric *leader);

/* As history_trend(), but that each point is a mean over the last few steps. */
void pace_trend(const struct history *history, uint64_t key, bool gauge, uint64_t pace_ns,
                struct point *points, size_t count);

#endif
