/* One pass over a segment, for a snapshot. */
#ifndef READ_DECODE_READING_H
#define READ_DECODE_READING_H

#include "histograms.h"
#include "part.h"

/* Working memory that is kept from one pass to the next. All zeros to start with. */
struct scratch {
    struct list ring;         /* uint64_t */
    struct list kernel_cells; /* of one lane; see cells.c */
    struct list rows;         /* struct stored_tally, by number */
    struct list busy;         /* uint64_t: the total of each lane's timers */
    struct list detached;     /* struct shm_detached_slot */
    struct histograms histograms;
};

void scratch_release(struct scratch *scratch);

struct reading {
    struct segment *segment;
    struct scratch *scratch;
    const struct totals *from;    /* the baseline */
    const struct totals *earlier; /* see histograms_store() */
    struct detail detail;
    uint32_t index;        /* of the process in the snapshot */
    uint64_t lane_busy_ns; /* of the lane that is being read */

    /* Where the pass puts what it finds. The lists and the arena are shared with other passes. */
    telem_process *process;
    struct part *part;
    struct arena *arena;
    struct list *launches;    /* struct listed_launch */
    struct list *submissions; /* struct listed_submission */
    struct list *open_spans;  /* telem_open_span */
    struct list *threads;     /* telem_thread */
};

/* These only inside segment_guarded(); after false, return segment_failure(). */

/*
 * Fills in the part, and lists the launches and submissions that lie between it and the baseline.
 */
bool cells_read(struct reading *reading);

/*
 * The header's `refusals`. Format 1 has none, so there each error that can be one is taken for one.
 */
uint32_t cells_refusals(const struct shm_header *header);

/* Lists the launches of `copy` that are numbered below `end`. */
bool events_list_launches(struct reading *reading, uint32_t lane, const struct shm_ring_copy *copy,
                          uint64_t end);

/* Lists the lane's submissions from the baseline's up to number `end`. */
bool events_list_submissions(struct reading *reading, uint32_t lane, uint64_t end);

/* After cells_read(): lists the threads and their open spans, and sets the process's times. */
bool threads_read(struct reading *reading);

#endif
