/* Ending a span in steps, so that its record can be of any type. */
#ifndef RECORD_SPANS_H
#define RECORD_SPANS_H

#include "breakdown.h"
#include "writer.h"

struct ending {
    telem_span *span;
    struct process *process;
    struct thread *thread;          /* the caller; NULL if it has no lane */
    struct frame *frame;            /* NULL if the span is detached */
    struct shm_detached_slot *slot; /* of a detached span, unless it is unlisted */
    struct head head;               /* for its record */
    unsigned flags;
    uint32_t timer;
    shm_ref row_cell; /* for its sample; if 0, that of `path` */
    uint32_t path;
};

/*
 * False if this thread cannot record the span. Read the clock first, so that a first use does not
 * lengthen it.
 */
bool spans_prepare_end(struct ending *ending, telem_span *span, uint64_t now_ns);

/* Takes the span off the stack and feeds its timer. False if it fed none. */
bool spans_finish(struct ending *ending);

/* The slot of an open detached span; NULL for any other span, and for one that is unlisted. */
struct shm_detached_slot *spans_detached_slot(struct process *process, const telem_span *span);

/* Records a span that has ended already, inside the innermost open one. */
void spans_record(struct process *process, uint32_t timer, uint64_t start_ns, uint64_t duration_ns);

#endif
