/* What a snapshot holds. */
#ifndef READ_SNAPSHOT_SNAPSHOT_H
#define READ_SNAPSHOT_SNAPSHOT_H

#include <telemetry/reader.h>

#include "../base/arena.h"
#include "../decode/part.h"

struct telem_snapshot {
    telem_summary summary;
    struct list processes;   /* telem_process */
    struct list metrics;     /* telem_metric; the ops come last */
    struct list launches;    /* struct listed_launch */
    struct list submissions; /* struct listed_submission */
    struct list open_spans;  /* telem_open_span */
    struct list threads;     /* telem_thread */
    struct list errors;      /* telem_error_count */
    struct list incomplete;  /* telem_cause */
    struct list context;     /* telem_label */
    struct list parts;       /* struct part, one for each process; none unless it was taken */
    struct arena arena;
    struct list lenders; /* telem_snapshot *: of a difference or sum, whose memory it borrows */
    struct telem_snapshot *next_doomed;  /* see telem_snapshot_free() */
    struct dropped_reset *dropped_reset; /* while it is locked, as are the next two */
    struct roll *roll;                   /* of the name that is the target, or NULL */
    int claims;                          /* the directory, or negative; see claims.h */
    unsigned borrowers;
    struct detail detail;
    bool taken;          /* from segments, so it has parts */
    bool one_process;    /* of a reader that may have more */
    bool defers_kernels; /* and ops and rows: they are only in the parts */
    bool filtered;
    bool locked;
};

/* An empty snapshot, or NULL with no memory. */
telem_snapshot *snapshot_new(void);

void snapshot_release_claims(telem_snapshot *snapshot);

/* Lets other resetters in, if the snapshot holds its window. */
void snapshot_unlock(telem_snapshot *snapshot);

/* Keeps all that `lender` owns for as long as `snapshot` lives. False with no memory. */
bool snapshot_borrow(telem_snapshot *snapshot, const telem_snapshot *lender);

/* Stores in `order` the indexes of the processes, sorted by rank, then age. */
void snapshot_order_processes(const telem_process *processes, size_t count, size_t *order);

/* Sorts the launches, submissions and errors, and brings the summary's counts up to date. */
void snapshot_finish(telem_snapshot *snapshot);

/* Adds `count` to the cause, which must outlive the snapshot. False with no memory. */
bool snapshot_count_error(telem_snapshot *snapshot, const char *cause, uint64_t count);

/* The counter X_misses beside a counter X_hits, or NULL. */
const telem_metric *snapshot_misses(const telem_snapshot *snapshot, const telem_metric *hits);

#endif
