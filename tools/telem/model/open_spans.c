#include "model/open_spans.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/record.h"

struct open_span {
    telem_record record;
    struct open_span *outer;
    bool ended; /* or visited */
};

static const char *thread_name(const telem_snapshot *snapshot, uint32_t tid)
{
    const telem_thread *thread;

    for (size_t i = 0; (thread = telem_snapshot_thread(snapshot, i)); i++) {
        if (thread->tid == tid)
            return thread->name;
    }
    return NULL;
}

static void spell_span(struct open_spans *open, const telem_process *process, uint64_t id)
{
    keyed_text(&open->spans, process->id);
    keyed_number(&open->spans, id);
}

/* Nobody knows when a dead process died. */
static uint64_t present_of(const telem_process *process)
{
    return known_or_zero(process->state == TELEM_STATE_DEAD ? process->last_record_ns
                                                            : process->now_ns);
}

static void add_spans(struct open_spans *open, const telem_snapshot *snapshot)
{
    const telem_process *process = telem_snapshot_process(snapshot, 0);
    uint64_t present_ns = present_of(process);
    const telem_open_span *span;

    for (size_t i = 0; (span = telem_snapshot_open_span(snapshot, i)); i++) {
        bool added;

        spell_span(open, process, span->parent);
        struct open_span *outer = keyed_find(&open->spans);

        spell_span(open, process, span->id);
        struct open_span *entry = keyed_get(&open->spans, sizeof *entry, &added);
        if (!added)
            continue;
        entry->outer = outer;
        entry->record = (telem_record){
            .type = TELEM_RECORD_SPAN,
            .process = process,
            .tid = span->tid,
            .thread_name = thread_name(snapshot, span->tid),
            .session_ns = TELEM_UNKNOWN,
            .time_ns = span->start_ns,
            .duration_ns = present_ns > span->start_ns ? present_ns - span->start_ns : 0,
            .name = span->name,
            .id = span->id,
            .parent = span->parent,
            .detached = span->detached,
            .kind = span->kind,
        };
        if (span->detached)
            list_add(&open->detached, entry);
        if (span->start_ns < open->earliest_ns)
            open->earliest_ns = span->start_ns;
        if (record_end_ns(&entry->record) < open->first_end_ns)
            open->first_end_ns = record_end_ns(&entry->record);
    }
}

static int by_start(const void *opaque_left, const void *opaque_right)
{
    const struct open_span *left = *(const struct open_span *const *)opaque_left;
    const struct open_span *right = *(const struct open_span *const *)opaque_right;

    return compare_numbers(left->record.time_ns, right->record.time_ns);
}

int open_spans_take_some(struct open_spans *open, telem_reader *reader, size_t first, size_t count,
                         unsigned flags, telem_error *error)
{
    *open = (struct open_spans){.earliest_ns = TELEM_UNKNOWN, .first_end_ns = TELEM_UNKNOWN};
    open->snapshots = memory_zeroed(count + 1, sizeof(telem_snapshot *));
    for (; open->process_count < count; open->process_count++) {
        telem_snapshot *snapshot =
            telem_snapshot_take_process(reader, first + open->process_count, NULL, flags, error);

        if (!snapshot)
            return error->code;
        open->snapshots[open->process_count] = snapshot;

        uint64_t present_ns = present_of(telem_snapshot_process(snapshot, 0));
        if (present_ns > open->present_ns)
            open->present_ns = present_ns;
        add_spans(open, snapshot);
    }
    list_sort(&open->detached, by_start);
    return 0;
}

int open_spans_take(struct open_spans *open, telem_reader *reader, telem_error *error)
{
    size_t count = 0;

    while (telem_reader_process(reader, count))
        count++;
    return open_spans_take_some(open, reader, 0, count,
                                TELEM_TAKE_NO_LAUNCHES | TELEM_TAKE_NO_KERNELS, error);
}

void open_spans_see(struct open_spans *open, const telem_record *record)
{
    if (!keyed_count(&open->spans) || !record_is_span(record))
        return;
    spell_span(open, record->process, record->id);

    struct open_span *same = keyed_find(&open->spans);
    if (same)
        same->ended = true;
    if (record->detached || record_end_ns(record) <= open->first_end_ns)
        return;
    spell_span(open, record->process, record->parent);
    for (struct open_span *outer = keyed_find(&open->spans); outer; outer = outer->outer) {
        if (record_end_ns(record) > record_end_ns(&outer->record))
            outer->record.duration_ns = record_end_ns(record) - outer->record.time_ns;
    }
}

void open_spans_visit(struct open_spans *open,
                      void (*visit)(void *context, const telem_record *span), void *context)
{
    for (struct open_span *span = NULL; (span = keyed_next(&open->spans, span));) {
        if (!span->ended)
            visit(context, &span->record);
    }
}

void open_spans_visit_detached(struct open_spans *open, uint64_t time_ns,
                               void (*visit)(void *context, const telem_record *span),
                               void *context)
{
    for (; open->detached_visited < open->detached.count; open->detached_visited++) {
        struct open_span *span = open->detached.at[open->detached_visited];

        if (span->record.time_ns >= time_ns)
            return;
        if (!span->ended)
            visit(context, &span->record);
        span->ended = true;
    }
}

void open_spans_free(struct open_spans *open)
{
    for (size_t i = 0; i < open->process_count; i++)
        telem_snapshot_free(open->snapshots[i]);
    free(open->snapshots);
    free((void *)open->detached.at);
    keyed_free(&open->spans, NULL);
    *open = (struct open_spans){0};
}
