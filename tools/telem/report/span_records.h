/*
 * The part of the span tree that comes from one process's records. There may be millions, so they
 * are gone through twice, and little is kept of each: first to learn which spans there are, since a
 * child must know whether its parent is still to come, and then to sum them.
 */
#ifndef REPORT_SPAN_RECORDS_H
#define REPORT_SPAN_RECORDS_H

#include "report/id_table.h"
#include "report/span_totals.h"

/* It starts with only `totals` set. */
struct span_records {
    struct span_totals *totals;
    struct id_table spans;  /* struct known_span */
    struct id_table covers; /* struct cover, of the spans that are not in the totals */
    struct keyed waiting;   /* struct waiting, by the id of the span that is waited for */
    struct list open;       /* of telem_record, by start once they are being added */
    size_t open_added;
    bool is_adding;
};

/* First each record, of any type, and each open span. That must outlive `records`. */
void span_records_note(struct span_records *records, const telem_record *record);
void span_records_note_open(struct span_records *records, const telem_record *span);

/* Then the same records again, by start. What they point to must last until the end. */
void span_records_add(struct span_records *records, const telem_record *record);
void span_records_end(struct span_records *records);

/* After the end: the node that a span went into, or NULL. */
const struct span_node *span_records_find(struct span_records *records, uint64_t id);
void span_records_free(struct span_records *records);

#endif
