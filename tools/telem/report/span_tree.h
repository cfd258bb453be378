/*
 * Spans of all threads and processes, summed by their path of names from the outermost. Timers,
 * launches, ops and transfers come from a process's rows by span. Its records add what has no rows:
 * marks, and the bytes of ops, allocs and submissions. A process without rows has only its records.
 */
#ifndef REPORT_SPAN_TREE_H
#define REPORT_SPAN_TREE_H

#include <telemetry/reader.h>

#include "base/keyed.h"
#include "base/list.h"

/* Deeper spans go beside their parent, or a chain of n would have paths of n squared names. */
enum { SPAN_TREE_DEPTH = 64 };

struct span_work {
    uint64_t launches;
    uint64_t launch_ns;
    uint64_t ops;
    uint64_t upload_bytes;
    uint64_t download_bytes;
    uint64_t copy_bytes;
    uint64_t op_bytes; /* of inputs and outputs */
    uint64_t allocated_bytes;
    uint64_t submitted_bytes;
};

struct span_node {
    struct span_node *parent;
    const char *name;
    const telem_label *labels;
    size_t label_count;
    const char *source; /* span_source_totals or span_source_rings */
    const char *kind;
    size_t number; /* in the order in which they were made */
    size_t depth;
    uint64_t count; /* open ones included, as is their time so far */
    uint64_t open_count;
    uint64_t open_ns;
    uint64_t total_ns;
    uint64_t self_ns;      /* in no child, but for detached ones that enclose nothing */
    uint64_t children_ns;  /* by the totals; still to be taken from `self_ns` */
    bool self_is_least;    /* its children may overlap, and no rings told by how much */
    bool is_listed;        /* it, or a node below it, has a span or some work */
    struct span_work work; /* that of the children included */
    size_t position;       /* among its siblings, the longest being 0 */
    size_t siblings_left;  /* itself and those after it */
    struct span_node *first_child;
    struct span_node *next_sibling;
};

extern const char span_source_totals[];
extern const char span_source_rings[];

/* All zero is empty. */
struct span_tree {
    struct list ordered;      /* the listed nodes, parents before their children */
    struct span_node outside; /* the work in no span, or in one that left no record */
    struct list numbered;     /* the nodes */
    bool has_unknown;         /* some process has a null row */
    bool uses_rings;          /* for some node or figure */
    struct keyed nodes;
    struct keyed names;
};

static inline uint64_t subtract_or_zero(uint64_t value, uint64_t part)
{
    return value > part ? value - part : 0;
}

/* Finds or makes the node that has the members of `wanted` up to `source`, which are interned. */
struct span_node *span_tree_node(struct span_tree *tree, struct span_node wanted, const char *kind);

/* Call it once, after the last process. */
void span_tree_finish(struct span_tree *tree);
void span_tree_free(struct span_tree *tree);

/* The same for one path in any tree; never 0. */
uint64_t span_node_key(const struct span_node *node);

/* The node of a finished tree that has this key, or NULL. */
const struct span_node *span_tree_find(const struct span_tree *tree, uint64_t key);

bool span_work_any(const struct span_work *work);
void span_work_add(struct span_work *sum, const struct span_work *work);

#endif
