/*
 * A borrowed entry lasts while its span is open. Only a lane's owner may change it, so the borrower
 * watches the word that holds the span's id, and leaves by itself. It looks whenever it records:
 * its path has ON_LOAN, which sends every call the slow way.
 */
#ifndef RECORD_LOANS_H
#define RECORD_LOANS_H

#include "thread.h"

telem_loan loans_of_frame(const struct thread *thread, const struct frame *frame);

/* `process` is running. */
bool loans_is_open(struct process *process, telem_loan loan);

/* Enters a loan that was found open, and returns the entry's id. */
uint64_t loans_borrow(struct thread *thread, telem_loan loan);

/* Closes the borrowed entries whose spans have ended, and returns `thread`. */
struct thread *loans_end(struct thread *thread);

/* What this thread has been given by telem_context_inherit() and not yet borrowed, or NULL. */
extern HIDDEN THREAD_LOCAL const telem_loan *loans_inherited;

/* Whether a list of loans, which may be NULL, ends here. */
static inline bool loans_is_end(const telem_loan *loan)
{
    return !loan || !loan->opaque[0];
}

void loans_borrow_inherited(struct thread *thread);

#endif
