/* What the exporter asks of a format, in this order. */
#ifndef TELEM_TRACE_FORMAT_H
#define TELEM_TRACE_FORMAT_H

#include "base/json.h"

struct trace_totals {
    uint64_t records; /* written */
    uint64_t lost;    /* left a ring before they were read */
    uint64_t folded;  /* processes, whose records it has none of */
};

struct trace_writer {
    /* Returns the state that the other calls get. Few records start before `origin_ns`. */
    void *(*begin)(struct text *out, uint64_t origin_ns);
    /* Before its first record, and again when its name or state has changed. */
    void (*process)(void *state, const telem_process *process);
    void (*record)(void *state, const telem_record *record);
    /* The next record may start earlier than the last. May be NULL. */
    void (*end_batch)(void *state);
    void (*open_span)(void *state, const telem_record *span);
    bool nests_detached; /* so it takes those that are open among the records, by their start */
    /* Frees the state. `figures` says what is incomplete; NULL if the target could not be read. */
    void (*end)(void *state, const struct trace_totals *totals, const telem_snapshot *figures);
};

#endif
