/*
 * A thread's private half of its lane, in memory that a fork wipes. It is passed on with the lane.
 */
#ifndef RECORD_THREAD_H
#define RECORD_THREAD_H

#include <urcu/wfstack.h>

#include "array.h"
#include "clock.h"
#include "process.h"
#include "shm/lane.h"
#include "shm/record.h"
#include "shm/stack.h"

/* A span's id is its number in the lane times this, plus the lane's number. */
#define SPAN_ID_STEP (SHM_MAX_LANES + 1)
/* Entries are numbered likewise, but apart, so that readers find the ids of spans close together.
 */
#define FIRST_ENTRY_ID (UINT64_C(1) << 62)

/* What a thread failed to get. It asks no more, or recording would go on making system calls. */
enum thread_lack {
    LACKS_CELLS = 1,
    LACKS_LAUNCH_RING = 2, /* for good, since the ring must hold all of a lane's launches or none */
    LACKS_RECORD_RING = 4,
    LACKS_LABELS = 8,
    LACKS_STACK = 16,
    LACKS_PATHS = 32,
    LACKS_SHAPES = 64,
    LACKS_SLOTS = 128,
};

struct own_ring {
    struct shm_ring *shared;
    uint64_t *words;
    /* The position at which it must grow: 0 while there is no ring, UINT64_MAX once it may wrap. */
    uint64_t room_end;
    uint64_t *run;      /* see rings.h */
    uint64_t run_words; /* a record may start below this */
    enum thread_lack lack;
};

/* In a frame's path: it rests on a borrowed entry, which may have ended. No row cache has it. */
#define ON_LOAN (UINT32_C(1) << 31)

/* A thread's cell of one row by span. */
struct span_row {
    shm_ref cell;
    uint32_t inner_path; /* inside a span of that row: the row's id, or PATH_LOST */
};

/* Where a span's sample goes. */
struct span_cells {
    /* A mark has no cell here, and passes the path around it on as it is. */
    struct span_row row;
    /* Its timer's; or `cells_none`, which sends the span's end the slow way. */
    struct timer_cell *timer;
};

/* A place in the stack of open spans: the slot that readers see, and what the owner adds to it. */
struct frame {
    struct shm_slot slot;
    struct span_cells cells;
    uint64_t inner_span; /* the parent of what lies inside: the slot's id, or the span entered */
};

/* The slots of the detached spans that the thread begins: see detached.c. */
struct own_slots {
    struct slot_links *free;
    struct __cds_wfs_stack returned;    /* which other threads push to */
    struct cds_wfs_node *next_returned; /* of those that were taken off it */
    uint32_t count;
};

/* The thread's cells, by id, follow it in memory. All zero while the thread has no lane. */
struct thread {
    struct process *process;
    struct thread *next;
    struct cds_lfs_node free_node;
    struct own_slots detached;
    char *spare; /* of the segment, for cells and rows */
    size_t spare_bytes;
    unsigned lacks;
    enum shm_error lack_cause; /* of LACKS_CELLS */
    uint32_t label_words;      /* that open marks take up */
    uint64_t *labels;
    struct array row_cells;  /* their references, by the row's id */
    shm_ref unseen_cell;     /* takes the samples that have no row by shape */
    uint32_t spans_too_deep; /* that are open, as far as the thread knows */
    bool has_no_loans;       /* false without a lane too, so that one test does for both */
    uint64_t token_base;     /* see breakdown_token() */
    struct frame no_stack;   /* the bottom until there is a stack */

    struct shm_lane *lane;
    struct shm_header *header;
    uint64_t *segment; /* a view that reaches all that thread_ref() has given */
    uint64_t origin;   /* see shm_origin(); a new session changes it from another thread */
    struct own_ring launches;
    struct own_ring records;
    uint64_t scan_of_one; /* see cells_scan_bits() */
    uint64_t last_span_id;
    uint64_t last_entry_id;
    struct frame *top;    /* the innermost open span or entry, or `bottom` */
    struct frame *bottom; /* always free */
    struct frame *limit;  /* the last frame; `bottom` while there is no stack */
    struct clock clock;
    void *off; /* last, for it is telem_cells_v2[-1] */
};

static inline struct thread *thread_current(void)
{
    return (struct thread *)telem_cells_v2 - 1;
}

static inline void **thread_cells(struct thread *thread)
{
    return (void **)(thread + 1);
}

/* The object's reference, which thread_at() can then follow. */
shm_ref thread_ref(struct thread *thread, const void *object);

static inline void *thread_at(const struct thread *thread, shm_ref ref)
{
    return thread->segment + ref;
}

static inline uint32_t frame_path(const struct frame *frame)
{
    return frame->cells.row.inner_path & ~ON_LOAN;
}

/* The path of the open spans: see PATH_LOST. The thread must have left the loans that ended. */
static inline uint32_t thread_path(const struct thread *thread)
{
    return frame_path(thread->top);
}

/* The same for the quick ways, which have not looked at the loans. It may have ON_LOAN. */
static inline uint32_t thread_quick_path(const struct thread *thread)
{
    return thread->top->cells.row.inner_path;
}

static inline uint64_t thread_span(const struct thread *thread)
{
    return thread->top->inner_span;
}

static inline uint64_t thread_origin(const struct thread *thread)
{
    /* Acquire: the session must be listed before a record that names it. */
    return load_acquire(&thread->origin);
}

/* Never before the start of one of this thread's spans, as telem_now_ns() can be by a little. */
static inline uint64_t thread_now_ns(void)
{
    struct thread *thread = thread_current();

    return thread->lane ? clock_now(&thread->clock) : telem_now_ns();
}

/* Tells inline code in every thread to skip its calls from now on. */
void thread_switch_off(void);

/* From now on thread_current() has no lane. */
void thread_leave_lane(void);

/* Notes that the thread was refused something, for the cause that it has just counted. */
void thread_lack(struct thread *thread, enum thread_lack lack);

/*
 * Zeroed bytes of the segment, or NULL. `lack` says what they are for, and so how early they give
 * way. thread_alloc() is for small things, at an `alignment` of SHM_CACHE_LINE at most.
 */
void *thread_claim(struct thread *thread, size_t bytes, enum thread_lack lack);
void *thread_alloc(struct thread *thread, size_t bytes, size_t alignment, enum thread_lack lack);

/* Publishes a cell of the metric or row `id`, and returns its reference. */
shm_ref thread_link_cell(struct thread *thread, struct shm_cell *cell, uint32_t id);

/* The place of an item in one of the thread's arrays, or NULL. */
uint32_t *thread_reach(struct thread *thread, struct array *array, uint32_t index,
                       enum thread_lack lack);

/* Each makes its part of the lane if that is missing, and says whether the lane has it. */
bool thread_need_stack(struct thread *thread);
bool thread_need_labels(struct thread *thread);

#endif
