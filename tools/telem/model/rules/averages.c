#include "model/rules/averages.h"

#include <stdlib.h>

static int by_value(const void *left, const void *right)
{
    const long double *a = left;
    const long double *b = right;

    return (*a > *b) - (*a < *b);
}

size_t sort_known(long double *values, size_t count)
{
    size_t known = 0;

    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            values[known++] = values[i];
    qsort(values, known, sizeof *values, by_value);
    return known;
}
