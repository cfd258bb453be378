/*
 * Notes of the work that threads submit. A thread takes a note from a stock of its own and pushes
 * it on one stack, so it takes no lock, and allocates only until its stock is large enough.
 */
#ifndef ADAPTERS_CUPTI_SUBMISSIONS_H
#define ADAPTERS_CUPTI_SUBMISSIONS_H

#include <sys/queue.h>

#include "common/work.h"

/* A kernel has one record. The others may have more than they owe. */
enum submission_kind { SUBMITTED_KERNEL, SUBMITTED_GRAPH, SUBMITTED_TRANSFER };

#define SUBMISSION_IN_CALL 0
#define SUBMISSION_REFUSED UINT64_MAX

struct submission {
    struct submission *next; /* on the stack, in a stock, or in a bucket of pending.c */
    struct stock *stock;
    struct origin origin;
    struct adapter_device *device;
    uint64_t stream;
    uint64_t first_buffer;
    uint64_t entered;          /* the moment at which the call began */
    _Atomic uint64_t accepted; /* the moment, or SUBMISSION_IN_CALL or SUBMISSION_REFUSED */
    uint64_t owed; /* records, or a transfer's bytes; if they never come, the work is lost */
    uint32_t correlation_id;
    enum submission_kind kind;
    telem_kernel kernel; /* as the call named it; zero for a transfer */

    /* Kept by pending.c. */
    TAILQ_ENTRY(submission) link;
    uint64_t last_buffer;
    uint64_t flushes_at_end;
    uint64_t ended_ns; /* when a wait or a record showed that it had ended */
    bool is_finished;  /* no longer in flight */
    bool is_awaited;
};

void submissions_init(void);

/* NULL without memory. Only this thread is ever given the same note again. */
struct submission *submissions_new(void);
void submissions_publish(struct submission *note);

/* One thread at a time for these three. The first gives all new notes, the oldest first. */
struct submission *submissions_take(void);
void submissions_recycle(struct submission *note);
void submissions_finish_recycling(void);

#endif
