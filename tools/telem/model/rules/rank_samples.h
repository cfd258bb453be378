/* Gives a sample the figures of its ranks. */
#ifndef MODEL_RULES_RANK_SAMPLES_H
#define MODEL_RULES_RANK_SAMPLES_H

#include "model/rules/sample.h"

/* Takes the snapshot over. */
struct sample *rank_samples_add(struct rank_samples *ranks, uint64_t rank,
                                telem_snapshot *snapshot);

/* The sample takes the ranks over. */
void sample_set_ranks(struct sample *sample, struct rank_samples ranks);

/* Reads them where the sample's own snapshot was just taken. */
bool sample_take_ranks(struct sample *sample, telem_reader *reader, telem_error *error);

#endif
