/* What the metrics of the adapter `torch` mean to the gate and to a summary. */
#ifndef MODEL_TORCH_H
#define MODEL_TORCH_H

#include "model/history_period.h"

enum { STEP_PART_COUNT = 6 };

struct step_part {
    const char *name;
    uint64_t mean_ns;
    double share;
};

/* Where the time of the finished steps went, of all ranks together. */
struct step_time {
    uint64_t step_count; /* 0 if nothing is known */
    uint64_t mean_ns;
    struct step_part parts[STEP_PART_COUNT];
};

struct step_time torch_step_time(const telem_snapshot *snapshot);

/* The same for a stretch of the snapshot's history; NULL is its whole. */
struct step_time torch_step_time_in(const telem_snapshot *snapshot, const struct period *stretch);

/* False for the parts of a step, which have their own table, and for its many unused timers. */
bool torch_wants_row(const telem_metric *metric);

/* Any edit moves collections, and the parts of a step repeat what its timers say. */
bool torch_only_explains(const telem_metric *metric);

/* Whether it is torch.step, which is open from one step to the next. `name` may be NULL. */
bool torch_is_step(const char *name);

bool torch_is_attached(const telem_snapshot *snapshot);

/* Whether it is the timer of a record_function. */
bool torch_is_label(const telem_metric *metric);

/* Whether the adapter feeds a metric of this name. `name` may be NULL. */
bool torch_feeds(const telem_snapshot *snapshot, const char *name);

/* Whether some spans of this timer went unseen, in compiled code or for want of a hook. */
bool torch_misses(const telem_snapshot *snapshot, const char *timer);

/* Whether a span of this timer that goes unseen can show as several, one for each inner module. */
bool torch_may_split(const char *timer);

#endif
