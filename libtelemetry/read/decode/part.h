/* What a pass over one segment leaves in a snapshot. */
#ifndef READ_DECODE_PART_H
#define READ_DECODE_PART_H

#include "../window/window.h"
#include "catalog.h"
#include "totals.h"

/* One process of a snapshot that was taken. */
struct part {
    struct catalog *catalog;
    const struct entry *const *order;         /* the metrics that `totals` has, sorted */
    size_t distinct_count;                    /* as the catalog's, at that time */
    const struct row_entry *const *row_order; /* the rows that `totals` has, sorted */
    struct sorted *sorted_entries;            /* these two own those orders */
    struct sorted *sorted_rows;
    struct totals totals;
    uint8_t *timer_flags; /* by number, of those that had a detached span; or NULL if none had */
    bool has_unsplit;     /* some counter with rows has a value that is in none of them */
    uint32_t refusals;    /* as in the header */
    bool first_format;
    bool hides_gauges;
    uint64_t held_launches; /* of the window, in the rings and not listed */
    uint64_t held_submissions;
    uint64_t window_start_ns;
    struct window window; /* while the snapshot is locked */
};

/* Shares the orders that the part's catalog has now. Once, when the totals have been read. */
void part_hold_orders(struct part *part);

/* Also a part that is all zeros, or half made. */
void part_release(struct part *part);

/* Where a launch or submission stood in its ring. For one from JSON, its place in the list. */
struct origin {
    uint32_t process; /* by index in the snapshot */
    uint32_t lane;
    uint64_t sequence;
};

struct listed_launch {
    telem_launch_record launch;
    struct origin origin;
};

struct listed_submission {
    telem_submission submission;
    struct origin origin;
};

/* What a snapshot has besides its figures. */
struct detail {
    bool threads;       /* and their open spans */
    bool counts_events; /* the launches and submissions that have left the rings */
    bool lists_events;  /* the others */
    bool rows;
    bool skips_kernels; /* and ops: their buckets are not read */
};

#endif
