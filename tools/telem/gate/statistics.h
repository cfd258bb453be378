/* Statistics on two sets of samples. Every array of values is ascending and free of NaN. */
#ifndef GATE_STATISTICS_H
#define GATE_STATISTICS_H

#include <stdbool.h>

#include "base/list.h"

/* The chance of any false alarm that one comparison may take, over all its tests. */
#define FAMILY_ALPHA 0.05
#define INTERVAL_Z 1.959963984540054 /* 95 %, two-sided */

struct values {
    const double *at;
    size_t count;
};

struct interval {
    double low;
    double high;
};

/* Remembers the distribution for the last pair of sizes. Starts zeroed. */
struct rank_test {
    size_t sizes[2];
    double *untied_tail;
};

void rank_test_release(struct rank_test *test);

/*
 * The one-sided Mann-Whitney p-value of "`larger` tends to exceed `smaller`". Exact, with ties too,
 * up to 30 values a side; beyond, normal with corrections for ties and continuity.
 */
double rank_test_p(struct rank_test *test, struct values smaller, struct values larger);

/* The Hodges-Lehmann 95 % interval of `to` - `from`; NaN with too few values. */
struct interval rank_test_shift(struct rank_test *test, struct values from, struct values to);

/* The difference of the means, `to` - `from`, with its standard error. Both need two values. */
double mean_shift(struct values from, struct values to, double *error);

/*
 * The p-value of "`to` has more than its share of the values that lie far above the rest", or far
 * below for a `side` of -1. Fisher's exact test, which no outlier can mislead.
 */
double far_values_p(struct values from, struct values to, int side);

/* The share of runs below which an event may well be in none of so many. */
double rarest_seen(size_t runs);

/* Whether any outcome with these sizes would be significant in a family of `tests`. */
bool rank_test_can_decide(size_t left_count, size_t right_count, size_t tests);

/* The fewest samples a side for which that holds. */
size_t rank_test_samples_needed(size_t tests);

/*
 * About how many samples a side would catch `change` 19 times in 20, if `samples` gave this
 * standard error. At least twice as many as those.
 */
size_t samples_to_detect(double change, double error, double samples, size_t tests);

/* Sorts a list of pointers to p-values, and replaces those by Holm's adjusted ones. */
void holm_adjust(struct list *p_values);

bool is_significant(double adjusted_p);

#endif
