/* The records of all threads and processes, in time order. Include <telemetry/reader.h>. */
#ifndef TELEM_READER_CURSOR_H
#define TELEM_READER_CURSOR_H

#include <telemetry/reader/snapshot.h>

TELEM_BEGIN_DECLS

typedef enum telem_record_type {
    TELEM_RECORD_GAP, /* `lost` records or launches left a ring before they were read */
    TELEM_RECORD_SPAN,
    TELEM_RECORD_MARK,
    TELEM_RECORD_LAUNCH,
    TELEM_RECORD_SUBMISSION,
    TELEM_RECORD_OP,
    TELEM_RECORD_TENSOR,
    TELEM_RECORD_ALLOC,
    TELEM_RECORD_FREE,
    TELEM_RECORD_DEVICE_INTERVAL,
    TELEM_RECORD_DEVICE_MEMORY,
    TELEM_RECORD_CUSTOM,
    TELEM_RECORD_STREAM_EVENT /* a copy, memset or label; fields device, stream and bytes */
} telem_record_type;

/* What a record does not have is NULL, 0 for an id, or TELEM_UNKNOWN. */
typedef struct telem_record {
    telem_record_type type;
    const telem_process *process;
    uint32_t tid;
    const char *thread_name;
    uint32_t session; /* from 1 in each process */
    const char *session_label;
    uint64_t session_ns; /* `time_ns` on the session's clock */
    uint64_t time_ns;    /* its start */
    uint64_t duration_ns;
    const char *name;          /* of the timer, kernel, op or event; a label; a custom kind */
    const telem_label *labels; /* of a span's timer, or a launch's kernel */
    size_t label_count;
    uint64_t id;     /* of a span, a mark or the span that a custom record closed */
    uint64_t parent; /* the span that it lies in */
    telem_span_kind kind;
    bool detached;
    bool changed;
    const telem_field *fields; /* absent ones are left out */
    size_t field_count;
    const telem_launch_record *launch;
    const telem_submission *submission;
    uint64_t lost;
    bool lost_launches; /* which ring the gap is in */
} telem_record;

typedef struct telem_cursor telem_cursor;

/* A cursor before the oldest record of the reader's processes. */
TELEM_EXPORT telem_cursor *telem_cursor_open(telem_reader *reader, telem_error *error);

/*
 * The same for one process, by its present index in telem_reader_process(). A batch holds all that
 * its rings have gained, so going through a large job one process at a time takes far less memory.
 */
TELEM_EXPORT telem_cursor *telem_cursor_open_process(telem_reader *reader, size_t index,
                                                     telem_error *error);

/*
 * Later polls take only the `newest` entries of each ring, and report the others as a gap. 0: all.
 */
TELEM_EXPORT void telem_cursor_limit(telem_cursor *cursor, size_t newest);

/* NULL is ignored. */
TELEM_EXPORT void telem_cursor_close(telem_cursor *cursor);

/*
 * Replaces the batch with what the rings have gained since the last poll, those of processes that a
 * refresh added too. Returns 1, or 0 if this batch is the last (see telem_reader_is_running()), or
 * -errno; a damaged segment leaves the others' records in the batch. A span is recorded at its end,
 * so it can start before records of an earlier batch.
 */
TELEM_EXPORT int telem_cursor_poll(telem_cursor *cursor, telem_error *error);

/*
 * The batch's next record by `time_ns`, the longer first, or NULL. Valid until the next call on the
 * cursor; what it points to, until the next poll.
 */
TELEM_EXPORT const telem_record *telem_cursor_next(telem_cursor *cursor);

/* Goes back to before the batch's first record. */
TELEM_EXPORT void telem_cursor_rewind(telem_cursor *cursor);

/* The record's field `key`, or NULL. */
TELEM_EXPORT const telem_field *telem_record_field(const telem_record *record, const char *key);

TELEM_END_DECLS

#endif
