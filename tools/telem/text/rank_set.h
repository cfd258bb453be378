/* Names for a few ranks, or for thousands. These append users' raw bytes. */
#ifndef TEXT_RANK_SET_H
#define TEXT_RANK_SET_H

#include "base/text.h"
#include "model/rank_set.h"

/* "rank 5 on gpu-07", or without a rank "trainer (pid 4242)". */
void name_briefly(struct text *out, const telem_process *process);

/* The same, or "ranks 2, 5", "host gpu-07 (ranks 8 to 15)" and so on. */
void name_ranks(struct text *out, const struct rank_set *set);

/* "63 ranks"; one alone is named. */
void name_rank_count(struct text *out, const struct rank_set *set);

/* Whether name_ranks() gives a subject in the singular. */
bool ranks_are_one(const struct rank_set *set);

/* A list of {"rank", "pid", "host"}. */
void ranks_json(struct text *out, const char *key, const struct rank_set *set);

/* The members of one of those. */
void rank_json(struct text *out, const telem_process *process);

#endif
