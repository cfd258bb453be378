/* What one process or several have recorded over time, as periods that grow longer with age. */
#ifndef MODEL_HISTORY_H
#define MODEL_HISTORY_H

#include "model/history_period.h"

enum { HISTORY_MOST_PERIODS = 360, HISTORY_RECENT = 32 };

/* All zero is empty. */
struct history {
    struct period *periods; /* oldest first, each starting where the one before ends */
    size_t count;
    size_t capacity;
    size_t bytes;
};

/* NULL if it is empty. */
static inline const struct period *history_newest(const struct history *history)
{
    return history->count ? &history->periods[history->count - 1] : NULL;
}

/* Takes the period over. */
void history_add(struct history *history, struct period period);

/*
 * Forgets what ended before `oldest_ns`, and joins old periods until the rest fit in `most_bytes`.
 * With `most_bytes` 0 it keeps the HISTORY_RECENT newest as they are.
 */
void history_bound(struct history *history, uint64_t oldest_ns, size_t most_bytes);

/* The periods whose middle lies between the two moments, joined; at least the nearest one. */
struct period history_stretch(const struct history *history, uint64_t from_ns, uint64_t to_ns);

struct point {
    double value; /* events a second, or a gauge's level */
    double share; /* the time recorded, over the time that passed */
};

/* From 0, for zero or the lowest value if that is below, to 1; NaN where the value is unknown. */
void points_heights(double *heights, const struct point *points, size_t count);

struct point history_point(const struct period *period, uint64_t key, bool gauge);

/* One metric's count and total in a stretch, and the length of that. */
struct history_total {
    uint64_t count;
    uint64_t total_ns;
    uint64_t length_ns;
};

struct history_total history_total(const struct history *history, uint64_t key, uint64_t from_ns,
                                   uint64_t to_ns);
struct point history_total_point(struct history_total total);

/* The points of the newest `count` periods, oldest first; NaN for those before the first. */
void history_trend(const struct history *history, uint64_t key, bool gauge, struct point *points,
                   size_t count);

struct history history_copy(const struct history *history);
void history_free(struct history *history);

#endif
