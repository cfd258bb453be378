/*
 * Breakdowns: a metric's totals split into rows, by the spans that were open or by shape.
 *
 * A row is described once for the process. Each thread that adds to it has a cell for it among its
 * other cells. A sample goes to one row of each breakdown.
 *
 * The cell of a row by span is a part of its metric's cell: readers add it to both, so a sample is
 * counted once. Only the histogram stays in the metric's cell. A cell that is no part repeats
 * samples that are counted elsewhere, as all cells of rows did in format 2.
 *
 * A row by site stands in for a row by span: a sample that has a site is counted only there.
 * Readers add it to the row of its path, and give what has no site to the null row by site.
 *
 * A path needs no object of its own. The path "step > forward" is the row of the timer `forward`
 * at the path "step", which is the row of `step` outside any span.
 */
#ifndef SHM_BREAKDOWN_H
#define SHM_BREAKDOWN_H

#include "shm/lane.h"

/* In a cell's `metric`: the other bits are the id of a row. */
#define SHM_BREAKDOWN_CELL (1u << 31)
/* Likewise: the other bits are the id of a metric, and the cell names its row. */
#define SHM_PART_CELL (1u << 30)
#define SHM_MAX_BREAKDOWN_ID ((1u << 22) - 1)

enum shm_by { SHM_BY_SPAN, SHM_BY_SHAPE, SHM_BY_SITE };
#define SHM_BREAKDOWNS 3

/* Ids count from 1 with no gap. A row is published after its metric and its path. */
struct shm_breakdown_row {
    shm_ref next;
    uint32_t id;
    uint32_t metric;
    uint32_t path;       /* by span: the id of the innermost span's row, or 0 outside any span */
    uint8_t by;          /* enum shm_by */
    uint8_t is_null;     /* it takes what is unknown or past the limit, and has no path or shape */
    uint8_t shape_count; /* by shape: as many as the metric has shape keys */
    uint8_t is_deepest;  /* by span: no path may lie inside it. Readers ignore this */
    shm_ref site; /* by site: its string. `is_null` then says only that the path is unknown */
    uint64_t shape[];
};

_Static_assert(sizeof(struct shm_breakdown_row) == 24, "the format is fixed");

/* For a row of a timer, kernel or op. A counter's row has a shm_counter_cell. */
struct shm_breakdown_cell {
    struct shm_cell cell;
    struct shm_pair pair;
    uint64_t untimed;
};

struct shm_timed_part {
    struct shm_breakdown_cell timed;
    uint32_t row;
    uint32_t reserved;
};

struct shm_counter_part {
    struct shm_counter_cell counter;
    uint32_t row;
    uint32_t reserved;
};

_Static_assert(offsetof(struct shm_timer_cell, owed) == sizeof(struct shm_breakdown_cell),
               "a metric's cell starts as a row's does");

#endif
