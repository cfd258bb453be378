/*
 * What the rings held at one moment. They soon move on, so the server keeps the last few readings:
 * a page can then zoom into the one that it shows, and download it.
 */
#ifndef WEB_RING_READING_H
#define WEB_RING_READING_H

#include <stdio.h>

#include "model/open_spans.h"

/* Which processes are meant. All zero is all. */
struct ring_scope {
    const char *process; /* an id */
    const char *target;  /* a member_group_name() */
    uint64_t since_ns;   /* those that have ended and began before this are left out */
};

bool ring_scope_has(const void *scope, const telem_process *process);

struct ring_reading {
    uint64_t id; /* 0: there is none */
    telem_cursor *cursor;
    struct open_spans open;
    struct list open_records; /* of telem_record, by start; only those in the scope */
    struct keyed in_scope;    /* by id, how many records each process has */
    const telem_process *last_in_scope;
    uint64_t now_ns;
    uint64_t now_unix_ns;
    bool is_shallow; /* it may stop short of the rings' ends */
    uint64_t used_ns;
};

enum { RING_READINGS_KEPT = 2 };

/* All zero is none. A page that follows makes a new one each time, and so must evict no others. */
struct ring_readings {
    struct ring_reading followed[RING_READINGS_KEPT];
    struct ring_reading held[RING_READINGS_KEPT];
    uint64_t last_id;
};

/* Reads the newest records, or with `whole` as many as memory allows. NULL on failure. */
struct ring_reading *ring_readings_take(struct ring_readings *readings, telem_reader *reader,
                                        const struct ring_scope *scope, bool whole,
                                        telem_error *error);

/* NULL if it is no longer kept. */
struct ring_reading *ring_readings_find(struct ring_readings *readings, uint64_t id);

/* Frees those that were last used before this. */
void ring_readings_forget(struct ring_readings *readings, uint64_t before_ns);

typedef void ring_visitor(void *context, const telem_record *record, bool is_open);

/* Visits the records of its scope by start, gaps too, and then the open spans. */
void ring_reading_visit(struct ring_reading *reading, ring_visitor *visit, void *context);

/* As `telem trace` writes the rings. False if a write failed. */
bool ring_reading_trace(struct ring_reading *reading, FILE *file);

#endif
