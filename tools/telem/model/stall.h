/* Whether a job has stalled. prometheus/alerts.yml asks the same of the same ages and limits. */
#ifndef MODEL_STALL_H
#define MODEL_STALL_H

#include "model/ranks.h"

/* For how long no rank's work has advanced, if that is a stall; otherwise 0. */
uint64_t stall_duration_ns(const struct ranks *ranks);

/* Whether its ranks all stand between spans, and no helper works. */
bool stall_is_idle(const struct ranks *ranks);

/* Whether it runs, as far as its host still tells. */
static inline bool position_is_live(const struct position *position)
{
    return position->process->state == TELEM_STATE_RUNNING && !position->process->joined.stale;
}

/* Whether it is in a span in which it can stall. Only one without peers may wait for work. */
static inline bool position_can_stall(const struct position *position)
{
    const telem_process *process = position->process;
    bool has_peers = process->rank != TELEM_UNKNOWN && process->world_size != 1;

    return position->span && (has_peers || !position->rests);
}

/* Whether a process that leads no rank is in a span that it is meant to leave. */
static inline bool position_is_helping(const struct position *position)
{
    return position->span && !position->rests && position->has_worked;
}

#endif
