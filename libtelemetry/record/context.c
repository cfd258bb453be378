/* Entering a span that began elsewhere: a frame on the thread's stack that replaces its path. */
#include "lane.h"
#include "loans.h"
#include "open_spans.h"
#include "start.h"

/* What an entry carries in `opaque`. The child of a fork has another token base. */
enum { ENTRY_ID, ENTRY_TOKEN_BASE };

/* The calling thread, out of the loans that have ended. It may have no lane. */
static struct thread *thread_up_to_date(void)
{
    struct thread *thread = thread_current();

    return thread->lane && !thread->has_no_loans ? loans_end(thread) : thread;
}

/* It starts no process: one that has not started is the child of a fork, and has no open loan. */
static bool is_open(telem_loan loan)
{
    struct process *process = process_if_running();

    return process && loans_is_open(process, loan);
}

static uint64_t inherited_path(void)
{
    uint64_t path = 0;

    for (const telem_loan *loan = loans_inherited; !loans_is_end(loan); loan++) {
        if (is_open(*loan))
            path = loan->path;
    }
    return path;
}

telem_context telem_context_current(void)
{
    struct thread *thread = thread_up_to_date();

    if (!thread->lane)
        return (telem_context){0, inherited_path()};
    return (telem_context){thread_span(thread), breakdown_token(thread, thread_path(thread))};
}

static NOINLINE telem_entry enter_slowly(telem_context context)
{
    struct process *process = process_running();
    struct thread *thread = process ? thread_with_lane(process) : NULL;

    if (!thread)
        return (telem_entry){{0, 0}};
    return (telem_entry){{open_spans_enter(thread, context, 0), thread->token_base}};
}

telem_entry telem_context_enter(telem_context context)
{
    struct thread *thread = thread_current();

    /* Both are NULL in a thread that has no lane. */
    if (unlikely(thread->top == thread->limit))
        return enter_slowly(context);
    return (telem_entry){{open_spans_push_entry(thread, context, 0), thread->token_base}};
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
    else if (entry.opaque[ENTRY_ID] == open_spans_id_without_frame(thread))
        open_spans_leave_too_deep(thread);
    else if (!(entry.opaque[ENTRY_ID] & BORROWED_ENTRY))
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

static size_t lend_inherited(telem_loan *loans, size_t most)
{
    size_t count = 0;

    for (const telem_loan *loan = loans_inherited; !loans_is_end(loan); loan++) {
        if (!is_open(*loan))
            continue;
        if (loans && count < most)
            loans[count] = *loan;
        count++;
    }
    return count;
}

size_t telem_context_lend(telem_loan *loans, size_t most)
{
    const struct thread *thread = thread_up_to_date();
    size_t count = 0;

    if (!thread->lane)
        return lend_inherited(loans, most);
    for (const struct frame *frame = thread->bottom + 1; frame <= thread->top; frame++) {
        if (!frame->slot.id)
            continue;
        if (loans && count < most)
            loans[count] = loans_of_frame(thread, frame);
        count++;
    }
    return count;
}

telem_entry telem_context_borrow(telem_loan loan)
{
    struct thread *thread = is_open(loan) ? thread_with_lane(process_running()) : NULL;

    if (!thread)
        return (telem_entry){{0, 0}};
    return (telem_entry){{loans_borrow(thread, loan), thread->token_base}};
}

void telem_context_inherit(const telem_loan *loans)
{
    struct thread *thread = thread_current();

    loans_inherited = loans;
    if (thread->lane)
        loans_borrow_inherited(thread);
}
