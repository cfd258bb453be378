/* A test that may look at pairs of runs again and again, and stop when it knows. */
#ifndef GATE_SEQUENTIAL_H
#define GATE_SEQUENTIAL_H

#include "gate/statistics.h"
#include "model/rules/ruling.h"

/* No test can tell a change from none if it may be as small as it likes. */
#define LEAST_THRESHOLD 0.005

/* One figure in one pair of runs. */
struct run_pair {
    double base;   /* its size in BASE */
    double rise;   /* the difference, above 0 for the worse */
    double change; /* the logarithm of the ratio, likewise */
};

/* The test of one figure. Set the first four members, and zero the rest. */
struct sequential {
    double threshold;
    size_t tests; /* the figures that share the chance of a false alarm */
    int worse;    /* +1 if more is worse, else -1 */
    bool is_count;

    enum outcome outcome; /* a failure stands, but later pairs can take a pass back */
    bool median_passed;   /* so that the outcome hangs on the mean */
    bool mean_failed;
    double p; /* of no change for the worse, corrected for all the looks but not the figures */

    struct run_pair *pairs;
    size_t count;
    size_t capacity;
    bool base_varies;
};

/* A change for the worse and its 95 % interval. */
struct estimate {
    double value;
    struct interval interval;
};

/* The number of pairs at which the test looks next. */
size_t sequential_next_look(size_t pairs);

void sequential_add(struct sequential *test, double base, double next);

/* Brings `outcome` up to date with the pairs so far. */
void sequential_look(struct sequential *test);

/* Of the typical pair, as logarithms. */
struct estimate sequential_typical(const struct sequential *test);

/* Of the mean, as shares of BASE's. */
struct estimate sequential_mean(const struct sequential *test);

/* As `p`, for a change for the better, from all the pairs. */
double sequential_p_better(const struct sequential *test);

void sequential_release(struct sequential *test);

#endif
