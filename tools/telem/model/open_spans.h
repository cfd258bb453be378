/* Where the processes stand, for what reads their records: open spans leave none. */
#ifndef MODEL_OPEN_SPANS_H
#define MODEL_OPEN_SPANS_H

#include "base/keyed.h"
#include "base/list.h"

#include <telemetry/reader.h>

/*
 * Take it before the cursor's last poll and show it every record of that batch: a span that ends
 * in between is then seen once, as ended.
 */
struct open_spans {
    telem_snapshot **snapshots; /* of each process's whole life, as the reader orders them */
    size_t process_count;
    uint64_t earliest_ns;  /* the first start of an open span, or TELEM_UNKNOWN */
    uint64_t present_ns;   /* now, or the last sign of life if all have ended */
    uint64_t first_end_ns; /* no record that ends by then lengthens an open span */
    struct keyed spans;
    struct list detached; /* those among them, by start */
    size_t detached_visited;
};

int open_spans_take(struct open_spans *open, telem_reader *reader, telem_error *error);

/* The same for `count` of the reader's processes, from the index `first` on, taken with `flags`. */
int open_spans_take_some(struct open_spans *open, telem_reader *reader, size_t first, size_t count,
                         unsigned flags, telem_error *error);

/* Strikes out the span that `record` ends, and lengthens the one that it lies in. */
void open_spans_see(struct open_spans *open, const telem_record *record);

/*
 * Calls `visit` with a record for each span that is still open, as the snapshots order them. Its
 * duration is the time so far.
 */
void open_spans_visit(struct open_spans *open,
                      void (*visit)(void *context, const telem_record *span), void *context);

/*
 * The same ahead of time, for the detached ones that began before `time_ns`, by start. It must have
 * seen all records that start earlier. Neither call visits them again.
 */
void open_spans_visit_detached(struct open_spans *open, uint64_t time_ns,
                               void (*visit)(void *context, const telem_record *span),
                               void *context);

void open_spans_free(struct open_spans *open);

#endif
