/* What can be compared when two builds launch different kernels: the totals over all kernels. */
#ifndef GATE_TOTALS_H
#define GATE_TOTALS_H

#include "gate/samples.h"

/* How one side's kernels stand to the other's. */
struct kernel_use {
    bool launches_any;
    bool launches_others; /* which the other side never does */
    double untimed;       /* the share of its launches that have no time */
};

struct kernel_use kernel_use_of(const struct samples *samples, const struct samples *others);

/*
 * Adds launches() and kernel_total() to a table of struct figure, and the same inside each span
 * that has launches. The figures borrow from the samples.
 */
void totals_add(struct keyed *figures, const struct samples *samples);

#endif
