/*
 * The segment's header, and what hangs off it besides lanes: strings, metrics and sessions.
 *
 * Space is handed out in order and never taken back. An object is written whole, then published by
 * a release store of its reference, which readers load with acquire so as not to see it half made.
 * Lists run from newest to oldest, so a `next` is always below the object that holds it.
 */
#ifndef SHM_SEGMENT_H
#define SHM_SEGMENT_H

#include <stddef.h>
#include <stdint.h>

#include "shm/errors.h"

#define SHM_MAGIC UINT64_C(0x4745534d454c4554) /* "TELEMSEG" */
#define SHM_VERSION 3
#define SHM_OLDEST_VERSION 1 /* whose unused fields are 0, and so read as today's */
#define SHM_CACHE_LINE 64
#define SHM_UNKNOWN UINT64_MAX
#define SHM_MAX_STRING 4096
#define SHM_MAX_KEYS 32
#define SHM_MAX_METRIC_ID ((1u << 20) - 1)
#define SHM_MAX_LANES 65535
#define SHM_BOOT_ID_BYTES 40

/* An offset from the segment's start in 64-bit words; 0 is none. */
typedef uint32_t shm_ref;

#define SHM_WORD sizeof(uint64_t)
#define SHM_MAX_BYTES ((uint64_t)UINT32_MAX * SHM_WORD)

static inline uint64_t shm_offset(shm_ref ref)
{
    return (uint64_t)ref * SHM_WORD;
}

static inline size_t shm_words(size_t bytes)
{
    return (bytes + SHM_WORD - 1) / SHM_WORD;
}

enum shm_flag {
    SHM_FLAG_CHANGED = 1,        /* a changed record was written */
    SHM_FLAG_MEMORY_PARTIAL = 2, /* the table of live storages overflowed */
    SHM_FLAG_RINGS_GONE = 4,     /* it has ended, and its rings have become holes to make room */
    SHM_FLAG_WAS_RESET = 8,      /* it was not to outlive its exit, and may have had baselines */
    SHM_FLAG_FORKED = 16,        /* it had a forker, or is a spawned worker: see forker.h */
};

enum shm_saved {
    SHM_NOT_SAVED,
    SHM_SAVED_RUNNING,
    SHM_SAVED_EXITED,
    SHM_SAVED_DEAD,
};

struct shm_header {
    uint64_t magic;
    uint32_t version;
    uint32_t pid;
    uint64_t id;
    uint64_t size; /* of the file, most of which is a hole */
    /* The high-water mark: all below is backed. It rises before anything above it is published. */
    uint64_t used;
    uint64_t start_ns;
    uint64_t start_unix_ns;
    uint64_t exit_ns; /* 0 until an orderly exit */

    char boot_id[SHM_BOOT_ID_BYTES]; /* NUL-padded text; empty if unknown */
    /*
     * In a saved copy, which is images back to back, each `used` bytes long: when, in what state.
     */
    uint64_t saved_ns;
    uint32_t saved; /* enum shm_saved */
    uint32_t flags; /* enum shm_flag */
    shm_ref name;
    shm_ref job;

    shm_ref metrics;
    shm_ref lanes;
    shm_ref sessions;
    uint32_t first_session; /* the number that readers show as 1; a fork goes on counting */
    uint64_t rank;          /* plus 1; 0 is none */
    shm_ref breakdown_rows;
    /*
     * A bit for each enum shm_error by which a registration was refused. What the program records
     * on the zero handle goes uncounted, so these causes hold for every later window.
     */
    uint32_t refusals;
    shm_ref detached_blocks; /* see shm/detached.h */
    uint32_t unlisted_spans; /* detached spans that are open now, and have no slot */
    shm_ref failure;
    uint32_t reserved_half;
    uint64_t reserved[2];

    uint64_t dropped_samples;     /* missing from the figures */
    uint64_t dropped_records;     /* launches aside: those of threads that could not have a ring */
    uint64_t dropped_submissions; /* those among them that are submissions */
    uint64_t dropped_processes;   /* in one image of a saved copy: missing members of the job */
    uint64_t folded;              /* in a past: the members that it sums */
    uint64_t generation;          /* in a past that is no copy: see shm/past.h */
    shm_ref host;
    uint32_t world_size; /* 0 if unknown. It and `rank` may be set again */
    shm_ref copy;        /* in a saved copy: see shm/copy.h */
    uint32_t reserved_ref;
    uint64_t errors[SHM_ERROR_SLOTS]; /* by enum shm_error */
};

_Static_assert(sizeof(struct shm_header) == 512, "the format is fixed");

static inline uint64_t shm_world_size(uint32_t stored)
{
    return stored ? stored : SHM_UNKNOWN;
}

static inline uint32_t shm_stored_world_size(uint64_t size)
{
    return size == SHM_UNKNOWN ? 0 : (uint32_t)size;
}

struct shm_string {
    uint32_t length;
    char bytes[]; /* and a NUL */
};

enum shm_kind {
    SHM_COUNTER,
    SHM_GAUGE,
    SHM_TIMER,
    SHM_KERNEL,
    SHM_OP, /* laid out as a kernel; its precision is its dtype, and it has no launches */
};

enum shm_metric_flag {
    SHM_HIGHER_IS_BETTER = 1,
    SHM_SATURATING = 2,
    SHM_HAS_SPAN_ROWS = 4, /* see shm/breakdown.h */
    SHM_HAS_SHAPE_ROWS = 8,
    /* Only these two are set later. */
    SHM_HAD_DETACHED_SPAN = 16,
    SHM_WAS_ENTERED = 32, /* the context of such a span was taken, so work may lie in it */
};

/* A descriptor. Ids count from 1 with no gap, so the newest metric's id is their number. */
struct shm_metric {
    /* A gauge's double; for a counter, what threads without a cell added. */
    uint64_t value;
    shm_ref next;
    uint32_t id;
    uint8_t kind;    /* enum shm_kind */
    uint8_t flags;   /* enum shm_metric_flag */
    uint8_t combine; /* 0 sum, 1 max, 2 min */
    uint8_t shape_count;
    uint16_t string_count;
    uint16_t kernel_label_count; /* keys and values that follow a kernel's `string_count` keys */
    shm_ref name;
    shm_ref unit;
    shm_ref help;
    shm_ref precision;
    /* A kernel's shape keys, then its tuning keys; else key and value of each label, by key. */
    shm_ref strings[];
};

_Static_assert(sizeof(struct shm_metric) == 40, "the format is fixed");

/* The exception that ended the process. */
struct shm_failure {
    uint64_t time_ns;
    shm_ref exception; /* the name of its type */
    shm_ref site;      /* or 0 */
    uint32_t path;     /* as that of a row; one that no row has is unknown */
    uint32_t reserved;
};

struct shm_session {
    shm_ref next;
    uint32_t number;
    shm_ref label;
    uint32_t reserved;
    uint64_t start_ns;
};

static inline uint64_t shm_saturating_sum(uint64_t left, uint64_t right)
{
    return left + right < left ? UINT64_MAX : left + right;
}

#endif
