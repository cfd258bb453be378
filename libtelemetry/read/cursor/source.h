/* What a cursor keeps of one process between polls. It outlives the process's segment. */
#ifndef READ_CURSOR_SOURCE_H
#define READ_CURSOR_SOURCE_H

#include "../attach/segment.h"

struct ring_position {
    uint64_t next;      /* the number of the first record that has not been read */
    uint32_t extras;    /* of the ring's: those that have been read, or taken out of a loss */
    struct list buffer; /* uint64_t */
};

struct source_session {
    uint32_t number; /* as in records */
    const char *label;
    uint64_t start_ns;
};

struct source {
    telem_process process;
    struct catalog *catalog; /* held, for its strings */
    struct list rings;       /* struct ring_position: each lane's launches, then its records */
    struct list sessions;    /* struct source_session, ascending */
    struct list threads;     /* see source.c */
    uint64_t id;
    uint64_t shift_ns; /* the segment's */
    uint32_t first_session;
    uint64_t ringless_records; /* that have been reported as lost */
    bool copied;               /* at least once */
    bool drained;              /* it had ended before it was last read */
    bool polled;               /* in this poll */
};

struct source *source_new(const struct segment *segment);
/* Goes on with a renewed copy of its process, from the records that it has read. */
void source_renew(struct source *source, const struct segment *segment);
/* Frees what only reading needs. */
void source_release_rings(struct source *source);
void source_free(struct source *source);

/* Inside segment_guarded(), after the rings, whose records name the sessions and threads. */
bool source_sync_sessions(struct source *source, struct segment *segment);
bool source_sync_threads(struct source *source, struct segment *segment, struct arena *scratch);

/* Gives a thread the name that it had at `time_ns`, unless a later one is known. */
bool source_name_thread(struct source *source, uint32_t tid, const char *name, uint64_t time_ns);

/* NULL if unknown. */
const char *source_thread_name(const struct source *source, uint32_t tid);
const struct source_session *source_session(const struct source *source, uint32_t number);

#endif
