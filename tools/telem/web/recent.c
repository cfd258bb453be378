#include "web/recent.h"

#include <errno.h>

static bool is_event(const telem_record *record)
{
    return record->type == TELEM_RECORD_LAUNCH || record->type == TELEM_RECORD_SPAN ||
           record->type == TELEM_RECORD_MARK;
}

/* A cursor whose batch is all that the rings hold. */
static telem_cursor *read_rings(telem_reader *reader, telem_error *error)
{
    telem_cursor *cursor = telem_cursor_open(reader, error);

    if (cursor && telem_cursor_poll(cursor, error) < 0) {
        telem_cursor_close(cursor);
        return NULL;
    }
    return cursor;
}

/* The start of the oldest of the newest events, or 0 if there are no more than those. */
static uint64_t find_cutoff(telem_cursor *cursor)
{
    uint64_t starts[RECENT_EVENTS] = {0};
    const telem_record *record;
    size_t count = 0;

    while ((record = telem_cursor_next(cursor)))
        if (is_event(record))
            starts[count++ % RECENT_EVENTS] = record->time_ns;
    return starts[count % RECENT_EVENTS];
}

static bool ended_before(const telem_record *record, uint64_t cutoff_ns)
{
    return record->time_ns < cutoff_ns && (record->duration_ns == TELEM_UNKNOWN ||
                                           record->duration_ns < cutoff_ns - record->time_ns);
}

static const char *thread_name(const telem_snapshot *snapshot, uint32_t tid)
{
    const telem_thread *thread;

    for (size_t i = 0; (thread = telem_snapshot_thread(snapshot, i)); i++)
        if (thread->tid == tid)
            return thread->name;
    return NULL;
}

/* Process by process, since an open span's PID does not say whose it is across namespaces. */
static void visit_open_spans(telem_reader *reader, const struct recent_visitor *visitor)
{
    const telem_process *process;
    const telem_open_span *span;

    for (size_t i = 0; (process = telem_reader_process(reader, i)); i++) {
        if (process->state != TELEM_STATE_RUNNING)
            continue;
        telem_snapshot *snapshot = telem_snapshot_take_process(reader, i, NULL, 0, NULL);
        for (size_t k = 0; snapshot && (span = telem_snapshot_open_span(snapshot, k)); k++)
            visitor->open_span(visitor->context, process, thread_name(snapshot, span->tid), span);
        telem_snapshot_free(snapshot);
    }
}

/* Reads the rings twice: a record does not outlast the next, and few of them are wanted. */
int recent_visit(telem_reader *reader, const struct recent_visitor *visitor, telem_error *error)
{
    telem_cursor *cursor = read_rings(reader, error);
    const telem_record *record;
    size_t visited = 0;

    if (!cursor)
        return -EIO;
    uint64_t cutoff_ns = find_cutoff(cursor);
    telem_cursor_close(cursor);

    if (!(cursor = read_rings(reader, error)))
        return -EIO;
    while (visited < 2 * RECENT_EVENTS && (record = telem_cursor_next(cursor))) {
        if (is_event(record) && !ended_before(record, cutoff_ns)) {
            visitor->record(visitor->context, record);
            visited++;
        }
    }
    telem_cursor_close(cursor);
    /* Cut short, the events stop before the present, where the open spans would stand alone. */
    if (visited < 2 * RECENT_EVENTS)
        visit_open_spans(reader, visitor);
    return 0;
}
