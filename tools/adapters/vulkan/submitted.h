/* A queue, and what was submitted to it: each submission of a buffer is an execution. */
#ifndef ADAPTERS_VULKAN_SUBMITTED_H
#define ADAPTERS_VULKAN_SUBMITTED_H

#include "vulkan/steps.h"

enum { MAX_LABEL_DEPTH = 64 };

struct execution {
    STAILQ_ENTRY(execution) link;
    struct commands *commands; /* NULL for a label of the queue's own */
    struct step label;
    struct origin origin;
    uint64_t submission; /* numbers the queue's calls */
    uint32_t position;   /* among the buffers of its call */
    bool late;           /* a wait has covered a part of it */
    uint32_t block_count;
    struct block *blocks[]; /* the buffer's or, if it is simultaneous, their spares; or none */
};

STAILQ_HEAD(executions, execution);

struct label {
    char *name;
    uint64_t start_ns;
    struct origin origin;
};

/* A label lasts from the first timed step inside it to the last, which may be in another buffer. */
struct labels {
    uint32_t depth;
    uint32_t started; /* the outer ones, which hold a timed step */
    struct label open[MAX_LABEL_DEPTH];
};

struct queue {
    SLIST_ENTRY(queue) link;
    VkQueue handle;
    uint32_t stream;
    uint64_t submissions;
    struct executions pending;

    struct device_clock clock;
    uint64_t last_tick; /* it wraps, so times are kept as distances from it */
    uint64_t last_tick_ns;
    uint64_t idle_since_ns;
    struct labels own_labels, buffer_labels;
};

#endif
