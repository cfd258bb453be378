/* The part of the span tree that comes from a process's rows by span, and so has lost nothing. */
#ifndef REPORT_SPAN_TOTALS_H
#define REPORT_SPAN_TOTALS_H

#include "report/span_tree.h"

/* Of one process. With only `tree` set, it has no rows. */
struct span_totals {
    struct span_tree *tree;
    struct keyed timers; /* by name */
    bool has_rows;
    bool without_rings; /* no records will tell how far children overlapped */
    bool late_launches; /* they lack a path, and its records, which have them all, place them */
};

/* Adds the process's rows to the tree. */
void span_totals_add(struct span_totals *totals, const telem_snapshot *snapshot);
void span_totals_free(struct span_totals *totals);

/* A finished tree of a snapshot's rows and open spans, for those who read no records. */
struct span_tree span_totals_tree(const telem_snapshot *snapshot);

bool span_totals_has_timer(struct span_totals *totals, const char *name);

/*
 * Whether a detached span of this name takes from the self time of `parent`, which may be NULL. It
 * does if threads have entered either, for then it is a part of the parent's work.
 */
bool span_totals_is_phase(struct span_totals *totals, const struct span_node *parent,
                          const char *name);

/* Timers of one name stay apart by their labels, unless something lies inside them. */
struct span_node *span_totals_timer_node(struct span_totals *totals, struct span_node *parent,
                                         const char *name, const telem_label *labels,
                                         size_t label_count);

#endif
