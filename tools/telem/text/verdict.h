/* The jobs' verdicts for a terminal and in JSON. */
#ifndef TEXT_VERDICT_H
#define TEXT_VERDICT_H

#include "model/verdict.h"
#include "text/style.h"

/* A stall or a failure goes before a heading, and a plain fact after it. */
enum verdicts_shown { VERDICTS_GRAVE = 1, VERDICTS_PLAIN = 2, VERDICTS_ALL = 3 };

/* The lines of the first few jobs. One that is too wide is broken between its clauses. */
void verdicts_text(struct text *out, const struct verdicts *verdicts, enum verdicts_shown shown,
                   const struct style *style);

/*
 * Appends all that there is to say of one job, as users' raw bytes: "stalled: rank 5 is in step >
 * load for 72 s, usually 5 ms; 7 ranks wait in step > allreduce for 71 s". Among several jobs it
 * starts with its name.
 */
void verdict_sentence(struct text *out, const struct verdicts *verdicts, size_t index);

/* The member "verdicts" of the object that is being written: the jobs that have a sentence. */
void verdicts_json(struct text *out, const struct verdicts *verdicts);

/* The member "stall": the first job that has stalled, or null. */
void stall_json(struct text *out, const struct verdicts *verdicts);

#endif
