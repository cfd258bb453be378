/* Of values some of which may be unknown. The average of none is NaN. */
#ifndef MODEL_RULES_AVERAGES_H
#define MODEL_RULES_AVERAGES_H

#include <math.h>
#include <stddef.h>

/* Sorts `values`, which may hold NaN, to the front. Returns how many are numbers. */
size_t sort_known(long double *values, size_t count);

static inline long double median_of_sorted(const long double *values, size_t count)
{
    if (count == 0)
        return NAN;
    return values[(count - 1) / 2] / 2 + values[count / 2] / 2;
}

static inline long double mean_of(const long double *values, size_t count)
{
    long double sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return count ? sum / count : NAN;
}

#endif
