/* Where a process's work stands, when it last advanced, and for how long it may stand there. */
#ifndef MODEL_POSITION_H
#define MODEL_POSITION_H

#include <telemetry/reader.h>

#include "base/text.h"

struct position {
    const telem_process *process;
    const telem_snapshot *snapshot;
    const telem_open_span *span; /* the innermost, or one that it loops in; NULL between spans */
    size_t depth;                /* of the names that lead to it, with its own */
    uint64_t elapsed_ns;         /* in it; this and the next are TELEM_UNKNOWN between spans */
    uint64_t usual_ns;           /* its median; TELEM_UNKNOWN too if it has never ended */
    const char *last_span;       /* that ended before it came here, or NULL */
    uint64_t age_ns;             /* of its last progress; TELEM_UNKNOWN if it has made none */
    uint64_t limit_ns;           /* the age from which it is overdue */
    bool rests;                  /* the span looks like one in which a helper waits for work */
    bool loops;                  /* it advances, but only inside this span, which is overdue */
    bool has_worked;             /* it has ended a span or launched a kernel */
    bool only_beats;             /* it has spent next to none of its life in spans */
};

/* `life` is of one process's whole life, and has its threads and open spans. */
struct position position_of(const telem_snapshot *life);

/*
 * The thread or detached span that has been overdue for longest, even if the rest of the process
 * advances. Its `span` is NULL if there is none.
 */
struct position position_of_stuck(const telem_snapshot *life);

static inline bool position_is_overdue(const struct position *position)
{
    return position->age_ns != TELEM_UNKNOWN && position->age_ns >= position->limit_ns;
}

/* Whether it has made no progress for long enough to say so, or has ended. */
bool position_is_still(const struct position *position);

/* Whether its innermost span is named like a collective. */
bool position_waits_for_peers(const struct position *position);

/* Whether it has a rank, and says that there is no work. The other ranks then rightly wait too. */
bool position_awaits_work(const struct position *position);

/* The name at `depth`, where the outermost is 0. */
const char *position_name(const struct position *position, size_t depth);

/* The line of Python that began the innermost, or NULL. */
const char *position_site(const struct position *position);

/* Appends "step > allreduce", as users' raw bytes. */
void position_path(struct text *out, const struct position *position);

#endif
