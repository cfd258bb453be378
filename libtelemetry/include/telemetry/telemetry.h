/*
 * libtelemetry: records counters, gauges, timers, launches and spans into shared memory.
 *
 * Every call may be made on any thread and preserves errno. Recording takes no lock, makes no
 * system call and allocates nothing, except at a first use: of a thread, of a metric or name, or of
 * a power of two in a timer. A call that cannot record does nothing; the cause shows in the
 * snapshot's `errors` or, with no segment, in telem_status().
 *
 * With -DTELEM_DISABLE every call is an empty inline function and the library is not needed.
 */
#ifndef TELEM_TELEMETRY_H
#define TELEM_TELEMETRY_H

#include <errno.h>

#include <telemetry/kernels.h>
#include <telemetry/metrics.h>
#include <telemetry/sites.h>
#include <telemetry/spans.h>
#include <telemetry/types.h>

TELEM_BEGIN_DECLS

/* Whether the segment outlives an orderly exit. That of a process in a job always does. */
typedef enum telem_keep {
    TELEM_KEEP_CHANGED, /* only if a TELEM_CHANGED record was written */
    TELEM_KEEP_ALWAYS,
    TELEM_KEEP_NEVER
} telem_keep;

/* Zero or NULL means the default. The environment variable beside a field overrides it. */
typedef struct telem_options {
    size_t size;
    const char *directory;      /* TELEM_DIR: /dev/shm/telemetry-$UID */
    const char *job;            /* TELEM_JOB: none */
    telem_keep keep;            /* TELEM_KEEP: changed */
    bool group_readable;        /* TELEM_GROUP_READABLE: 0 */
    uint64_t segment_bytes;     /* TELEM_SEGMENT_BYTES: 1 GiB, sparse */
    uint64_t max_metrics;       /* TELEM_MAX_METRICS: 65,535, kernels included */
    uint64_t max_threads;       /* TELEM_MAX_THREADS: 2,048 at once */
    uint64_t launch_ring_bytes; /* TELEM_LAUNCH_RING_BYTES: 128 KiB a thread */
    uint64_t record_ring_bytes; /* TELEM_RECORD_RING_BYTES: 512 KiB a thread */
    uint64_t max_span_depth;    /* TELEM_MAX_SPAN_DEPTH: 64 */
    uint64_t max_storages;      /* TELEM_MAX_STORAGES: 65,536 live at once */
    uint64_t max_rows;          /* TELEM_MAX_ROWS: 8,192 each by span, shape and site; 0 is none */
} telem_options;

#define TELEM_OPTIONS_INIT                                                                         \
    {                                                                                              \
        sizeof(telem_options), NULL, NULL, TELEM_KEEP_CHANGED, false, 0, 0, 0, 0, 0, 0, 0, 0       \
    }

/*
 * Makes the segment now, under `name`. Optional: the first registration or record makes it under
 * the program's name. Either argument may be NULL. Returns 0, also under TELEM_OFF=1, or -errno.
 * Once the segment exists it still sets the name and `keep`, and returns -EALREADY if it asks for
 * other sizes, another directory, another job or access for the group.
 */
TELEM_API int telem_init(const char *name, const telem_options *options);

/*
 * Sets the rank of this process and its later forks, and the number of ranks (0 if unknown), at any
 * time. It overrides the launcher's variables, and TELEM_RANK and TELEM_WORLD_SIZE override it. It
 * makes no segment. Returns 0 or -errno; -EINVAL unless the rank is below the size.
 */
TELEM_API int telem_set_rank(uint64_t rank, uint64_t world_size);

/*
 * 0, or as -errno why nothing is exported: -ECANCELED under TELEM_OFF=1, -ENOSYS under
 * -DTELEM_DISABLE. Makes the segment if nothing has yet.
 */
TELEM_API int telem_status(void);

/* CLOCK_MONOTONIC, the time line of all records. 0 under -DTELEM_DISABLE. */
TELEM_API uint64_t telem_now_ns(void);

/* Names a thread of this process for readers; `tid` 0 is the caller. The default is its `comm`. */
TELEM_API void telem_thread_name(uint32_t tid, const char *name);

#ifndef TELEM_NO_INLINE
TELEM_GUARD_RESULT(int, telem_init, (const char *name, const telem_options *options),
                   (name, options), 1, 0)
#define telem_init telem_init_inline
TELEM_GUARD_RESULT(int, telem_set_rank, (uint64_t rank, uint64_t world_size), (rank, world_size), 1,
                   0)
#define telem_set_rank telem_set_rank_inline
TELEM_GUARD_RESULT(int, telem_status, (void), (), 1, -ENOSYS)
#define telem_status telem_status_inline
TELEM_GUARD_RESULT(uint64_t, telem_now_ns, (void), (), 1, 0)
#define telem_now_ns telem_now_ns_inline
TELEM_GUARD(telem_thread_name, (uint32_t tid, const char *name), (tid, name), TELEM_IS_ON)
#define telem_thread_name telem_thread_name_inline
#endif

TELEM_END_DECLS

#endif
