/* A thread's private half of its lane, in memory that a fork wipes. It is passed on with the lane.
 */
#ifndef RECORD_THREAD_H
#define RECORD_THREAD_H

#include "clock.h"
#include "process.h"
#include "shm/lane.h"
#include "shm/record.h"
#include "shm/stack.h"

/* A span's id is its number in the lane times this, plus the lane's number. */
#define SPAN_ID_STEP (SHM_MAX_LANES + 1)

/* What a thread failed to get. It asks no more, or recording would go on making system calls. */
enum thread_lack {
    LACKS_CELLS = 1,
    LACKS_LAUNCH_RING = 2, /* for good, since the ring must hold all of a lane's launches or none */
    LACKS_RECORD_RING = 4,
    LACKS_LABELS = 8,
};

/* The thread's cells, by id, follow it in memory. All zero while the thread has no lane. */
struct thread {
    struct process *process;
    struct thread *next;
    struct cds_lfs_node free_node;
    char *spare; /* of the segment, for cells and rows */
    size_t spare_bytes;
    unsigned lacks;
    uint32_t label_words; /* that open marks take up */
    uint64_t *labels;
    void **saturating_cells;

    struct shm_lane *lane;
    struct shm_header *header;
    uint64_t origin; /* see shm_origin(); a new session changes it from another thread */
    uint64_t *launch_words;
    uint64_t *record_words;
    uint64_t last_span_id;
    struct shm_slot *top;    /* the innermost open span, or `bottom` */
    struct shm_slot *bottom; /* a slot that is always free */
    struct shm_slot *limit;  /* the last slot; `bottom` while there is no stack */
    struct clock clock;
    void *off; /* last, for it is telem_cells_v1[-1] */
};

static inline struct thread *thread_current(void)
{
    return (struct thread *)telem_cells_v1 - 1;
}

static inline void **thread_cells(struct thread *thread)
{
    return (void **)(thread + 1);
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

struct thread *thread_adopt_lane(struct process *process);

/* The calling thread with a lane, or NULL if it can have none. */
static inline struct thread *thread_with_lane(struct process *process)
{
    struct thread *thread = thread_current();

    return likely(thread->lane) ? thread : thread_adopt_lane(process);
}

/* Zeroed bytes of the lane, or NULL. `alignment` is SHM_CACHE_LINE at most. */
void *thread_alloc(struct thread *thread, size_t bytes, size_t alignment);

/* Each makes its part of the lane if that is missing, and says whether the lane has it. */
bool thread_need_launch_ring(struct thread *thread);
bool thread_need_record_ring(struct thread *thread); /* and the stack of open spans */
bool thread_need_labels(struct thread *thread);

#endif
