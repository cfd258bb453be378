/* Exports the records of a reader's processes as a timeline. */
#ifndef TELEM_TRACE_TRACE_H
#define TELEM_TRACE_TRACE_H

#include <stdio.h>

#include <telemetry/reader.h>

#include "base/text.h"
#include "trace/format.h"

enum trace_format { TRACE_CHROME, TRACE_JSONL };

/* JSON Lines for a name that ends in .jsonl; else, and for NULL, Chrome trace JSON. */
enum trace_format trace_format_for(const char *path);

/* All zero means everything that the rings hold, once, as Chrome trace JSON. */
struct trace_options {
    enum trace_format format;
    /* Unless 0: leave out what ended more than this long before the target's present or end. */
    uint64_t last_ns;
    /*
     * Unless NULL: follow the producers, refreshing the reader, until this returns false, and then
     * write what is left. It is asked every few milliseconds and must not block. `running` says
     * whether any of the reader's processes can still record.
     */
    bool (*keep_following)(void *context, bool running);
    void *context;
    /* Unless NULL: only the processes of which this says so. */
    bool (*wants)(const void *wanted, const telem_process *process);
    const void *wanted;
    struct text *remarks; /* unless NULL: gets a line for each cause of incomplete figures */
};

/*
 * Writes one whole trace to `out` and flushes it. Returns 0, or -errno with `error` filled, a
 * failed write included. `totals` may be NULL.
 */
int trace_write(telem_reader *reader, FILE *out, const struct trace_options *options,
                struct trace_totals *totals, telem_error *error);

/* Says so if the trace lacks folded processes. */
void trace_remark_on_folded(const struct trace_totals *totals);

#endif
