/* The driver's calls that matter. The runtime makes its own through them, so they are enough. */
#ifndef ADAPTERS_CUPTI_CALL_TABLE_H
#define ADAPTERS_CUPTI_CALL_TABLE_H

#include "cupti/memory.h"

enum role {
    ROLE_LAUNCH,
    ROLE_GRAPH_LAUNCH,
    ROLE_TRANSFER,      /* waits only if an end is pageable */
    ROLE_BLOCKING_COPY, /* waits if an end is on the host */
    ROLE_WAIT_DEVICE,
    ROLE_WAIT_CONTEXT,
    ROLE_WAIT_STREAM,
    ROLE_WAIT_EVENT,
    ROLE_POLL_STREAM,
    ROLE_POLL_EVENT,
    ROLE_FREE,
    ROLE_NOTE, /* only tells something of streams, graphs or memory */
};

struct ends {
    enum place from;
    enum place to;
};

/* A call, as it returns. */
struct call {
    const void *parameters;
    uint64_t stream;
    uint32_t device;
};

enum { ON_DEFAULT_STREAM = 0, ON_UNKNOWN_STREAM = -1, ON_CONFIGURED_STREAM = -2 };

struct call_type {
    const char *name;
    enum role role;
    int stream;                                  /* its parameter's offset plus 1, or ON_... */
    struct ends (*ends)(const void *parameters); /* NULL: both are on devices */
    bool (*is_empty)(const void *parameters);    /* NULL: a transfer moves something */
    uint64_t (*batch_bytes)(const void *parameters);
    void (*succeeded)(const struct call *call);
    void (*entered)(const struct call *call);
};

/* NULL for a call that does not matter. */
const struct call_type *call_type_named(const char *name);

#endif
