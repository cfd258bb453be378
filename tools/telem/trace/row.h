/*
 * Trace viewers drop an event that overlaps another on its row without lying inside it. A row
 * remembers, in bounded memory, enough of its events to tell whether one more is safe.
 */
#ifndef TELEM_TRACE_ROW_H
#define TELEM_TRACE_ROW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* In microseconds, rounded as a viewer will round them: there 0.1 + 0.2 ends after 0.3. */
struct extent {
    double start;
    double end;
    uint64_t parent; /* no span that is still open began between two with the same parent */
};

struct extents {
    struct extent *items;
    size_t count;
    size_t capacity;
};

/* All zero is an empty row. */
struct row {
    struct extents enclosing; /* the last event and those that it lies in */
    struct extents recent;    /* what this batch covers, ascending */
    struct extents settled;   /* what earlier batches cover, ascending */
};

/*
 * Takes the event if it is clear of the others or, with `may_nest`, lies in one or around some.
 * Within a batch, events come by start, the longer first.
 */
bool row_take(struct row *row, struct extent event, bool may_nest);

/* Ends the batch: the next event may start earlier than the last. */
void row_settle(struct row *row);

void row_free(struct row *row);

#endif
