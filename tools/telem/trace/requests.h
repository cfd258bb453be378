/* Where a batch's detached spans were drawn, so that their children can be drawn below them. */
#ifndef TRACE_REQUESTS_H
#define TRACE_REQUESTS_H

#include "trace/tracks.h"

/* A span is on a row of its track, or else among the asynchronous events of one id. */
struct drawn_span {
    struct track *track;
    size_t row;
    uint64_t async_id; /* 0 on a row */
    const char *async_category;
    uint64_t time_ns;
    double end;       /* these two as in struct extent */
    double free_from; /* the end of the last child that was drawn below it */
};

/* `drawn` is a table of struct drawn_span. */
void requests_note(struct keyed *drawn, const telem_record *span, struct drawn_span where);

/* The detached span that `record` lies in, or NULL. */
struct drawn_span *requests_parent(struct keyed *drawn, const telem_record *record);

/* Takes the room below `parent` for a child, unless that outlasts it or overlaps a sibling. */
bool requests_nest(struct drawn_span *parent, struct extent child);

#endif
