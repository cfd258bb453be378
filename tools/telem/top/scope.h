/* The figures of one process, or of all summed, from one refresh to the next. */
#ifndef TOP_SCOPE_H
#define TOP_SCOPE_H

#include <telemetry/reader.h>

enum { TREND_LENGTH = 32 };

struct trend {
    double rate;                 /* per second over the last interval; NaN before there is one */
    double share;                /* the time recorded in that interval, over its length */
    float history[TREND_LENGTH]; /* rates, or a gauge's levels; the newest is last */
};

struct scope {
    telem_snapshot *life;   /* whole lives, which no reset changes */
    telem_snapshot *zeroed; /* since the view was zeroed; NULL if it never was */
    struct trend *trends;   /* one for each metric of `life` */
    uint64_t taken_ns;
};

/* Takes `life` over. `zero`, which may be NULL, is the view's baseline. */
bool scope_advance(struct scope *scope, telem_snapshot *life, uint64_t taken_ns,
                   const telem_snapshot *zero, telem_error *error);

/* One more interval for a process that can no longer be read. */
bool scope_idle(struct scope *scope, const telem_snapshot *zero, telem_error *error);

/* The figures to show. */
const telem_snapshot *scope_figures(const struct scope *scope);

/*
 * The same metric in another snapshot, or NULL. Ask in the snapshots' order, with `*position` 0 at
 * first; it is left at the metric found.
 */
const telem_metric *scope_seek(const telem_snapshot *snapshot, size_t *position,
                               const telem_metric *wanted);

void scope_free(struct scope *scope);

#endif
