/* What the adapter's Python side, python/_telem_adapters/pytorch/, calls through ctypes. */
#ifndef ADAPTERS_TORCH_CALLS_H
#define ADAPTERS_TORCH_CALLS_H

#include <telemetry/telemetry.h>

#define TORCH_CALL __attribute__((visibility("default")))

/* Where a step's time goes. A span of PART_OUTER leaves its time to the span around it. */
enum step_part {
    PART_OTHER,
    PART_DATA,
    PART_FORWARD,
    PART_BACKWARD,
    PART_COMMUNICATION,
    PART_OPTIMIZER,
    PART_COUNT,
    PART_OUTER = PART_COUNT,
};

/* Makes the segment; again in a fork. Returns 0 if there is nowhere to record. */
TORCH_CALL int telem_torch_attach(void);

/* These return the id of a handle. */
TORCH_CALL uint32_t telem_torch_timer(const char *name, const char *help);
TORCH_CALL uint32_t telem_torch_label_timer(const char *label);
TORCH_CALL uint32_t telem_torch_collective_gauge(const char *collective, const char *group);

TORCH_CALL void telem_torch_refuse_label(void);
/* Says that some spans of this timer are not recorded, so that no rule passes on it. */
TORCH_CALL void telem_torch_unseen(const char *timer);
TORCH_CALL void telem_torch_set_rank(uint32_t rank, uint32_t world_size);
TORCH_CALL void telem_torch_join_group(const char *group, uint32_t size);

/* A new reference to begin, end, end_step or count of builtins.c, which call the torch_* below. */
TORCH_CALL void *telem_torch_builtin(int index);

/* Returns a slot of this thread's, for one of the next two calls. Spans may end in any order. */
int torch_span_begin(uint32_t timer, enum step_part part);
void torch_span_end(int slot);
TORCH_CALL void telem_torch_cancel(int slot);

/* The caller keeps the span, in so many bytes. */
TORCH_CALL int telem_torch_span_size(void);
TORCH_CALL void telem_torch_detached_begin(telem_span *span, uint32_t timer);
TORCH_CALL void telem_torch_detached_end(telem_span *span);

/* For a thread of autograd's: it stays in `context`, or in an unknown one, until its next call. */
TORCH_CALL void telem_torch_lend(telem_context *context);
TORCH_CALL void telem_torch_borrow(const telem_context *context);
/* The lender's backward pass has ended, and the borrowers' communication was part of it. */
TORCH_CALL void telem_torch_take_back(void);

/* A process has one step open at most. Any thread; ending one begins the next. */
TORCH_CALL void telem_torch_step_begin(uint32_t timer);
void torch_step_end(uint32_t timer);
TORCH_CALL void telem_torch_step_drop(void);

#endif
