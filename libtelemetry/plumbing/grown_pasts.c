#include "libtelemetry/plumbing/grown_pasts.h"

#include <string.h>

static bool ran_on(const telem_process *process)
{
    return process->state == TELEM_STATE_RUNNING;
}

static bool are_of_one_job(const telem_process *one, const telem_process *other)
{
    if (!one->job || !other->job || one->joined.source != other->joined.source)
        return false;
    return strcmp(one->job, other->job) == 0;
}

/* That of its job and rank. If it ran on, it may have set another rank. */
static struct grown_past *find_past(struct grown_past *pasts, size_t count,
                                    const telem_process *process)
{
    struct grown_past *own = NULL;
    struct grown_past *other = NULL;

    for (size_t i = 0; i < count; i++) {
        struct grown_past *past = &pasts[i];

        if (!are_of_one_job(past->process, process))
            continue;
        if (past->process->rank == process->rank)
            own = past;
        else if (ran_on(process) && past->untraced)
            other = past;
    }
    if (own && own->untraced)
        return own;
    return other ? other : own;
}

static void trace(struct grown_past *pasts, size_t count, struct departure *departure)
{
    struct grown_past *past = find_past(pasts, count, departure->process);
    uint64_t members = departure->process->folded ? departure->process->folded : 1;

    departure->past = past;
    if (!past)
        return;

    uint64_t fitting = members < past->untraced ? members : past->untraced;
    past->untraced -= fitting;
    past->excess += members - fitting;
}

void grown_pasts_trace(struct grown_past *pasts, size_t past_count, struct departure *departures,
                       size_t departure_count)
{
    for (size_t i = 0; i < departure_count; i++) {
        if (!ran_on(departures[i].process))
            trace(pasts, past_count, &departures[i]);
    }
    /* Those that ran on come last, and take what is left. */
    for (size_t i = 0; i < departure_count; i++) {
        if (ran_on(departures[i].process))
            trace(pasts, past_count, &departures[i]);
    }
}
