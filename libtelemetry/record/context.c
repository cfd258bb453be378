/* Entering a span that began elsewhere: a frame on the thread's stack that replaces its path. */
#include "detached.h"
#include "lane.h"
#include "open_spans.h"
#include "space.h"
#include "start.h"

/* What an entry carries in `opaque`. The child of a fork has another token base. */
enum { ENTRY_ID, ENTRY_TOKEN_BASE };

/* And a loan: its span's id; the token base, with the reference of the word that holds that id. */
enum { LOAN_ID, LOAN_LENDER };

/* In place of an id: the stack had no room. The low bits are the id of the thread. */
#define WITHOUT_FRAME (UINT64_C(1) << 63)
/* In the id of a borrowed entry, which may have ended by itself when the thread leaves it. */
#define BORROWED (UINT64_C(1) << 61)

/* The calling thread, out of the loans that have ended. It may have no lane. */
static struct thread *thread_up_to_date(void)
{
    struct thread *thread = thread_current();

    return thread->lane && !thread->has_no_loans ? open_spans_end_loans(thread) : thread;
}

telem_context telem_context_current(void)
{
    struct thread *thread = thread_up_to_date();

    if (!thread->lane)
        return (telem_context){0, 0};
    return (telem_context){thread_span(thread), breakdown_token(thread, thread_path(thread))};
}

static ALWAYS_INLINE telem_entry push_entry(struct thread *thread, telem_context context,
                                            shm_ref lender)
{
    struct frame *frame = thread->top + 1;
    uint32_t path = breakdown_path_of(thread, context.path);
    uint64_t id = thread->last_entry_id += SPAN_ID_STEP;

    if (lender) {
        id |= BORROWED;
        thread->has_no_loans = false;
    }
    /* The child of a fork numbers its spans afresh, so there the id would be another's. */
    if (unlikely(context.path && (context.path ^ thread->token_base) >> 32))
        context.span = 0;
    frame->cells = (struct span_cells){.row.inner_path = path};
    frame->inner_span = lender ? 0 : context.span;
    shm_slot_enter(&frame->slot, id, context.span, path, lender);
    thread->top++;
    return (telem_entry){{id, thread->token_base}};
}

static uint64_t id_without_frame(const struct thread *thread)
{
    return WITHOUT_FRAME | shm_origin_tid(thread_origin(thread));
}

static NOINLINE telem_entry enter_slowly(telem_context context, shm_ref lender)
{
    struct process *process = process_running();
    struct thread *thread = process ? thread_with_lane(process) : NULL;

    if (!thread)
        return (telem_entry){{0, 0}};
    if (thread_need_stack(thread) && open_spans_make_room(thread, 0))
        return push_entry(thread, context, lender);
    open_spans_enter_too_deep(thread);
    return (telem_entry){{id_without_frame(thread), thread->token_base}};
}

telem_entry telem_context_enter(telem_context context)
{
    struct thread *thread = thread_current();

    /* Both are NULL in a thread that has no lane. */
    if (unlikely(thread->top == thread->limit))
        return enter_slowly(context, 0);
    return push_entry(thread, context, 0);
}

static NOINLINE void leave_slowly(telem_entry entry)
{
    struct process *process = entry.opaque[ENTRY_ID] ? process_running() : NULL;
    struct thread *thread = process ? thread_with_lane(process) : NULL;

    if (!thread || entry.opaque[ENTRY_TOKEN_BASE] != thread->token_base)
        return;

    struct frame *frame = open_spans_find(thread, entry.opaque[ENTRY_ID]);

    if (frame)
        open_spans_close(thread, frame);
    else if (entry.opaque[ENTRY_ID] == id_without_frame(thread))
        open_spans_leave_too_deep(thread);
    else if (!(entry.opaque[ENTRY_ID] & BORROWED))
        process_error(process, SHM_ERROR_SPAN_NOT_OPEN);
}

void telem_context_leave(telem_entry entry)
{
    struct thread *thread = thread_current();
    struct frame *top = thread->top;

    /* An entry's frame has no timer, unless the frame below it has become free. */
    if (unlikely(!top || top->slot.id != entry.opaque[ENTRY_ID] || top->cells.timer ||
                 thread->token_base != entry.opaque[ENTRY_TOKEN_BASE])) {
        leave_slowly(entry);
        return;
    }
    shm_slot_close(&top->slot);
    thread->top--;
}

static telem_loan loan_of(const struct thread *thread, const struct frame *frame)
{
    struct process *process = thread->process;
    uint64_t path = breakdown_token(thread, frame->cells.row.inner_path);
    uint64_t id = frame->slot.label;
    shm_ref lender = shm_slot_lender(&frame->slot);

    if (!lender && shm_slot_is_entry(&frame->slot))
        lender = detached_find(process, id);
    /* A span; or an entry, in place of a span that has ended or is on another thread's stack. */
    if (!lender) {
        lender = space_ref(process, &frame->slot.id);
        id = frame->slot.id;
    }
    return (telem_loan){path, {id, thread->token_base | lender}};
}

size_t telem_context_lend(telem_loan *loans, size_t most)
{
    const struct thread *thread = thread_up_to_date();
    size_t count = 0;

    if (!thread->lane)
        return 0;
    for (const struct frame *frame = thread->bottom + 1; frame <= thread->top; frame++) {
        if (!frame->slot.id)
            continue;
        if (loans && count < most)
            loans[count] = loan_of(thread, frame);
        count++;
    }
    return count;
}

telem_entry telem_context_borrow(telem_loan loan)
{
    struct process *process = process_running();
    shm_ref lender = (shm_ref)loan.opaque[LOAN_LENDER];
    uint64_t id = loan.opaque[LOAN_ID];

    /* In the child of a fork the reference would point into another segment. */
    if (!process || !lender || loan.opaque[LOAN_LENDER] >> 32 != process->generation)
        return (telem_entry){{0, 0}};
    if (load_relaxed((uint64_t *)space_at(process, lender)) != id)
        return (telem_entry){{0, 0}};
    return enter_slowly((telem_context){id, loan.path}, lender);
}
