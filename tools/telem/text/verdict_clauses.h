/* The one wording of a job's verdict. */
#ifndef TEXT_VERDICT_CLAUSES_H
#define TEXT_VERDICT_CLAUSES_H

#include "base/text.h"
#include "model/verdict.h"

/* Strings of users' raw bytes, each of which can stand alone. */
struct clauses {
    struct list places; /* what has become of the ranks, the likeliest cause first */
    struct list notes;  /* the collective that is held up, what is stuck, who is slow */
};

struct clauses clauses_of(const struct job_verdict *verdict);

void clauses_free(struct clauses *clauses);

#endif
