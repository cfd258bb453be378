/*
 * How the figures of a snapshot are numbered in an image of a past: which descriptors and rows it
 * has. Its totals and the baselines of its windows then follow from the same numbers.
 */
#ifndef READ_FOLD_LAYOUT_H
#define READ_FOLD_LAYOUT_H

#include "../decode/totals.h"
#include "../snapshot/snapshot.h"

/* A kernel whose shapes have different keys takes one descriptor for each set of keys. */
struct laid_metric {
    const telem_metric *metric;
    const telem_row *keys; /* a row that has them, or NULL */
    bool is_twin;          /* of an earlier one, which has the figures */
};

struct laid_row {
    uint32_t metric; /* its id */
    uint32_t path;   /* the id of a row, or 0 */
    telem_by by;
    const telem_row *row; /* for its shape; NULL for a step of a path, which has no figures */
    /* The steps form a tree, by these ids. */
    uint32_t newest_inside;
    uint32_t older_beside;
};

struct layout {
    const telem_snapshot *life;
    struct list metrics; /* struct laid_metric, by number */
    struct list rows;    /* struct laid_row, by number */
    struct list row_ids; /* uint32_t: for each row of `life`, in its order; 0 if it has none */
    uint32_t newest_outermost; /* step */
};

/*
 * Lays out `life`, which must outlive the layout. Past a limit, shapes and sites go to the null
 * row, but never those that the `earlier` past had; that may be NULL. False with no memory.
 */
bool layout_make(struct layout *layout, const telem_snapshot *life, const telem_snapshot *earlier);

/* The totals of the life, less the figures of `window` if that is not NULL. False with no memory.
 */
bool layout_totals(const struct layout *layout, const telem_snapshot *window,
                   struct totals *totals);

void layout_free(struct layout *layout);

#endif
