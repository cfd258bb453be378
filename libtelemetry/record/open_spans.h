/* The owner's side of a lane's stack of open spans, and of their labels, off the fast path. */
#ifndef RECORD_OPEN_SPANS_H
#define RECORD_OPEN_SPANS_H

#include "breakdown.h"
#include "writer.h"

/* False, with the error counted, if every slot holds an open span. */
bool open_spans_make_room(struct thread *thread, size_t label_bytes);

/* Stores a mark's label for the slot above the top. If the labels are full, it has none. */
void open_spans_put_label(struct thread *thread, const char *label, size_t bytes);

/* Copies the label that a mark was begun with into its record. */
void open_spans_write_label(struct writer *writer, const struct shm_slot *slot);

struct frame *open_spans_find(const struct thread *thread, uint64_t id);

/* Frees the frame, and takes its timer out of the paths inside it. */
void open_spans_close(struct thread *thread, struct frame *frame);

/* The row of a span of `timer` that begins in `path`. It has no cell if none can be made. */
struct span_row open_spans_row(struct thread *thread, uint32_t timer, uint32_t path);

/* Fills in all but the slot of the frame above the top, for a span of `timer` or, with 0, a mark.
 */
void open_spans_prepare(struct thread *thread, uint32_t timer);

/*
 * The path inside the span `id`, which is 0 for none. PATH_LOST unless this thread is in it. It may
 * have ON_LOAN.
 */
uint32_t open_spans_path_in(const struct thread *thread, uint64_t id);

/* A timer's span that has no slot is in no path, so while one is open the thread's path is lost. */
void open_spans_enter_too_deep(struct thread *thread);
void open_spans_leave_too_deep(struct thread *thread);

/* In the id of a borrowed entry, which may have ended by itself when the thread leaves it. */
#define BORROWED_ENTRY (UINT64_C(1) << 61)

/* Stands for the id of an entry for which the stack had no room. */
static inline uint64_t open_spans_id_without_frame(const struct thread *thread)
{
    return UINT64_C(1) << 63 | shm_origin_tid(thread_origin(thread));
}

/* Returns the entry's id. `lender` is 0 unless it is borrowed. The stack must have room. */
static ALWAYS_INLINE uint64_t open_spans_push_entry(struct thread *thread, telem_context context,
                                                    shm_ref lender)
{
    struct frame *frame = thread->top + 1;
    uint32_t path = breakdown_path_of(thread, context.path);
    uint64_t id = thread->last_entry_id += SPAN_ID_STEP;

    /* The child of a fork numbers its spans afresh, so there the id would be another's. */
    if (unlikely(context.path && (context.path ^ thread->token_base) >> 32))
        context.span = 0;
    frame->cells = (struct span_cells){.row.inner_path = path};
    frame->inner_span = context.span;
    if (lender) {
        id |= BORROWED_ENTRY;
        frame->cells.row.inner_path |= ON_LOAN;
        frame->inner_span = 0;
        thread->has_no_loans = false;
    }
    shm_slot_enter(&frame->slot, id, context.span, path, lender);
    thread->top++;
    return id;
}

/* The same, whether it has room or not. */
uint64_t open_spans_enter(struct thread *thread, telem_context context, shm_ref lender);

#endif
