/*
 * A lane: all that one thread writes. When the thread ends a later one takes the lane over, cells
 * and rings included. No two lanes share a cache line.
 */
#ifndef SHM_LANE_H
#define SHM_LANE_H

#include "shm/histogram.h"
#include "shm/pair.h"
#include "shm/ring.h"
#include "shm/segment.h"

/* How every cell starts. The kind of its metric says which struct it is. */
struct shm_cell {
    shm_ref next;
    uint32_t metric;
};

struct shm_counter_cell {
    struct shm_cell cell;
    uint64_t value;
};

/*
 * Of a timer or a kernel. A launch enters the ring before its cell, so the counts of a lane's
 * kernel cells and their parts, timed and untimed, add up to a number of records that its ring, if
 * it has one, has reached.
 */
struct shm_timer_cell {
    struct shm_cell cell;
    struct shm_pair pair;
    uint64_t untimed; /* launches of unknown duration */
    uint64_t owed;    /* the newest sample: see shm_histogram_count() */
    shm_ref rows[SHM_ROWS];
    uint32_t reserved;
    uint64_t nowhere; /* what `owed` refers to before the first sample */
};

_Static_assert(sizeof(struct shm_timer_cell) == 320, "the format is fixed");

#define SHM_COMM_WORDS 2

struct shm_lane {
    shm_ref next;
    shm_ref cells;
    uint32_t tid;                  /* of its owner; 0 while it has none */
    shm_ref name;                  /* that the program gave the owner; else `comm` counts */
    uint64_t comm[SHM_COMM_WORDS]; /* NUL-padded text */
    shm_ref stack;                 /* of open spans; published after the next two */
    uint16_t stack_depth;
    uint16_t slot_padding;     /* the words after each slot, which are the owner's alone */
    shm_ref labels;            /* of open marks: SHM_LABEL_WORDS words */
    uint32_t submitted_kernel; /* the id that the owner submitted last, or 0 */
    uint64_t submitted_ns;
    uint64_t submissions; /* rises after a submission's last piece is in `records` */

    struct shm_ring launches;
    struct shm_ring records;
};

_Static_assert(sizeof(struct shm_lane) == 192, "the format is fixed");

#endif
