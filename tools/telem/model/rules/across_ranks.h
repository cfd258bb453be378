/* rank_max(), rank_min() and rank_median(). */
#ifndef MODEL_RULES_ACROSS_RANKS_H
#define MODEL_RULES_ACROSS_RANKS_H

#include "model/rules/measure.h"
#include "model/rules/rule.h"

static inline bool across_is_one_rank(enum across across)
{
    return across == ACROSS_MAX || across == ACROSS_MIN;
}

/*
 * Of one term, or of the ratio of two, which read `whole` in all the sample. A rank that lacks the
 * metric has a sum of 0. One that has no value, as for the mean of nothing, is left out.
 */
struct reading measure_across_ranks(enum across across, const struct figure *terms,
                                    const struct reading *whole, size_t term_count,
                                    struct sample *sample);

#endif
