#include "loans.h"

#include "detached.h"
#include "open_spans.h"
#include "space.h"

/* In `opaque`: its span's id; the token base, with the reference of the word that holds that id. */
enum { LOAN_ID, LOAN_LENDER };

THREAD_LOCAL const telem_loan *loans_inherited;

static bool holds_id(struct process *process, shm_ref lender, uint64_t id)
{
    /* Relaxed: nothing else of the lender's is read. */
    return load_relaxed((uint64_t *)space_at(process, lender)) == id;
}

telem_loan loans_of_frame(const struct thread *thread, const struct frame *frame)
{
    struct process *process = thread->process;
    uint64_t path = breakdown_token(thread, frame_path(frame));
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

bool loans_is_open(struct process *process, telem_loan loan)
{
    shm_ref lender = (shm_ref)loan.opaque[LOAN_LENDER];

    /* In the child of a fork the reference would point into another segment. */
    if (!lender || loan.opaque[LOAN_LENDER] >> 32 != process->generation)
        return false;
    return holds_id(process, lender, loan.opaque[LOAN_ID]);
}

uint64_t loans_borrow(struct thread *thread, telem_loan loan)
{
    telem_context context = {loan.opaque[LOAN_ID], loan.path};

    return open_spans_enter(thread, context, (shm_ref)loan.opaque[LOAN_LENDER]);
}

struct thread *loans_end(struct thread *thread)
{
    thread->has_no_loans = true;
    for (struct frame *frame = thread->bottom + 1; frame <= thread->top; frame++) {
        shm_ref lender = frame->slot.id ? shm_slot_lender(&frame->slot) : 0;

        if (!lender)
            continue;
        if (holds_id(thread->process, lender, frame->slot.label))
            thread->has_no_loans = false;
        else
            open_spans_close(thread, frame);
    }
    return thread;
}

void loans_borrow_inherited(struct thread *thread)
{
    const telem_loan *loan = loans_inherited;

    loans_inherited = NULL;
    for (; !loans_is_end(loan); loan++) {
        if (loans_is_open(thread->process, *loan))
            loans_borrow(thread, *loan);
    }
}
