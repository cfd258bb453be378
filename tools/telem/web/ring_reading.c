#include "web/ring_reading.h"

#include "base/clock.h"
#include "model/member.h"
#include "model/record.h"
#include "trace/chrome.h"

/* Records of each ring: so many are shared among the threads, and each gets at least the last. */
enum { NEWEST_IN_ALL = 1 << 15, WHOLE_IN_ALL = 1 << 20, FEWEST_A_RING = 100 };
enum { DRAIN_BYTES = 1 << 16 };

bool ring_scope_has(const void *opaque_scope, const telem_process *process)
{
    const struct ring_scope *scope = opaque_scope;

    if (scope->process)
        return strcmp(process->id, scope->process) == 0;
    if (process->state != TELEM_STATE_RUNNING && process->start_ns < scope->since_ns)
        return false;
    if (!scope->target)
        return true;

    char *group = member_group_name(process);
    bool has = strcmp(group, scope->target) == 0;

    free(group);
    return has;
}

static bool is_in_scope(struct ring_reading *reading, const telem_process *process)
{
    if (process == reading->last_in_scope)
        return true;
    keyed_text(&reading->in_scope, process->id);
    if (!keyed_find(&reading->in_scope))
        return false;
    reading->last_in_scope = process;
    return true;
}

static void free_reading(struct ring_reading *reading)
{
    telem_cursor_close(reading->cursor);
    open_spans_free(&reading->open);
    free(reading->open_records.at);
    keyed_free(&reading->in_scope, NULL);
    *reading = (struct ring_reading){0};
}

static struct ring_reading *emptied_oldest(struct ring_reading *slots)
{
    struct ring_reading *oldest = slots;

    for (size_t i = 1; i < RING_READINGS_KEPT; i++)
        if (slots[i].used_ns < oldest->used_ns)
            oldest = &slots[i];
    free_reading(oldest);
    return oldest;
}

/* Of the reader's processes, the indexes from the first in the scope to the last. */
struct range {
    size_t first;
    size_t count;
};

static struct range note_scope(struct ring_reading *reading, const telem_reader *reader,
                               const struct ring_scope *scope)
{
    struct range range = {0};
    const telem_process *process;

    for (size_t i = 0; (process = telem_reader_process(reader, i)); i++) {
        if (process->folded || !ring_scope_has(scope, process))
            continue;
        keyed_text(&reading->in_scope, process->id);
        keyed_get(&reading->in_scope, sizeof(size_t), NULL);
        if (range.count == 0)
            range.first = i;
        range.count = i + 1 - range.first;
    }
    return range;
}

static void keep_open_span(void *context, const telem_record *span)
{
    struct ring_reading *reading = context;

    if (is_in_scope(reading, span->process))
        list_add(&reading->open_records, span);
}

static int by_start(const void *left_item, const void *right_item)
{
    const telem_record *left = *(const telem_record *const *)left_item;
    const telem_record *right = *(const telem_record *const *)right_item;

    return compare_numbers(left->time_ns, right->time_ns);
}

static void note_time(struct ring_reading *reading, const telem_reader *reader, struct range range)
{
    const telem_process *process = telem_reader_process(reader, range.first);

    reading->now_ns = telem_reader_now_ns(reader);
    if (process && process->saved)
        reading->now_unix_ns = process_unix_ns(process, reading->now_ns);
    else
        reading->now_unix_ns = clock_read_ns(CLOCK_REALTIME);
}

static size_t limit_of(const struct open_spans *open, bool whole)
{
    size_t threads = 0;

    for (size_t i = 0; i < open->process_count; i++) {
        size_t own = telem_snapshot_summary(open->snapshots[i])->thread_count;

        threads += own ? own : 1;
    }

    size_t limit = (whole ? WHOLE_IN_ALL : NEWEST_IN_ALL) / (threads ? threads : 1);
    return limit > FEWEST_A_RING ? limit : FEWEST_A_RING;
}

/* Some entries of a ring are no records, so a process with nearly `limit` may have met it. */
static void see_records(struct ring_reading *reading, size_t limit)
{
    const telem_record *record;

    while ((record = telem_cursor_next(reading->cursor))) {
        open_spans_see(&reading->open, record);
        keyed_text(&reading->in_scope, record->process->id);

        size_t *count = keyed_find(&reading->in_scope);
        if (count && ++*count >= limit - limit / 8)
            reading->is_shallow = true;
    }
}

static int read_rings(struct ring_reading *reading, telem_reader *reader, struct range range,
                      bool whole, telem_error *error)
{
    const unsigned flags = TELEM_TAKE_NO_EVENTS | TELEM_TAKE_NO_ROWS | TELEM_TAKE_FOR_SUM;

    reading->cursor = range.count == 1 ? telem_cursor_open_process(reader, range.first, error)
                                       : telem_cursor_open(reader, error);
    if (!reading->cursor)
        return error->code;
    /* Before the rings: read after them, they would follow a stretch that falsely looks idle. */
    int status =
        open_spans_take_some(&reading->open, reader, range.first, range.count, flags, error);
    if (status < 0)
        return status;
    note_time(reading, reader, range);

    size_t limit = limit_of(&reading->open, whole);
    telem_cursor_limit(reading->cursor, limit);
    status = telem_cursor_poll(reading->cursor, error);
    if (status < 0)
        return status;
    see_records(reading, limit);
    open_spans_visit(&reading->open, keep_open_span, reading);
    list_sort(&reading->open_records, by_start);
    return 0;
}

struct ring_reading *ring_readings_take(struct ring_readings *readings, telem_reader *reader,
                                        const struct ring_scope *scope, bool whole,
                                        telem_error *error)
{
    struct ring_reading *reading = emptied_oldest(whole ? readings->held : readings->followed);
    struct range range = note_scope(reading, reader, scope);

    if (range.count == 0) {
        note_time(reading, reader, range);
    } else if (read_rings(reading, reader, range, whole, error) < 0) {
        free_reading(reading);
        return NULL;
    }
    reading->used_ns = clock_now_ns();
    /* By the clock, so that a page's reading is not taken for one of a server that restarted. */
    readings->last_id = readings->last_id ? readings->last_id + 1 : reading->used_ns / 1000;
    reading->id = readings->last_id;
    return reading;
}

struct ring_reading *ring_readings_find(struct ring_readings *readings, uint64_t id)
{
    struct ring_reading *found = NULL;

    for (size_t i = 0; id && !found && i < RING_READINGS_KEPT; i++) {
        if (readings->held[i].id == id) {
            found = &readings->held[i];
        } else if (readings->followed[i].id == id) {
            found = emptied_oldest(readings->held);
            *found = readings->followed[i];
            readings->followed[i] = (struct ring_reading){0};
        }
    }
    if (found)
        found->used_ns = clock_now_ns();
    return found;
}

void ring_readings_forget(struct ring_readings *readings, uint64_t before_ns)
{
    for (size_t i = 0; i < RING_READINGS_KEPT; i++) {
        if (readings->followed[i].used_ns < before_ns)
            free_reading(&readings->followed[i]);
        if (readings->held[i].used_ns < before_ns)
            free_reading(&readings->held[i]);
    }
}

static void visit_records(struct ring_reading *reading, ring_visitor *visit, void *context)
{
    const telem_record *record;

    if (!reading->cursor)
        return;
    telem_cursor_rewind(reading->cursor);
    while ((record = telem_cursor_next(reading->cursor)))
        if (is_in_scope(reading, record->process))
            visit(context, record, false);
}

void ring_reading_visit(struct ring_reading *reading, ring_visitor *visit, void *context)
{
    visit_records(reading, visit, context);
    for (size_t i = 0; i < reading->open_records.count; i++)
        visit(context, reading->open_records.at[i], true);
}

struct tracing {
    struct ring_reading *reading;
    void *state; /* the writer's, once it has begun */
    size_t next_open;
    struct trace_totals totals;
    struct text out;
    FILE *file;
};

static void begin_trace(struct tracing *tracing, uint64_t first_ns)
{
    struct ring_reading *reading = tracing->reading;
    const struct open_spans *open = &reading->open;

    tracing->state = chrome_writer.begin(
        &tracing->out, open->earliest_ns < first_ns ? open->earliest_ns : first_ns);
    for (size_t i = 0; i < open->process_count; i++) {
        const telem_process *process = telem_snapshot_process(open->snapshots[i], 0);

        if (is_in_scope(reading, process))
            chrome_writer.process(tracing->state, process);
    }
}

static void trace_detached_before(struct tracing *tracing, uint64_t time_ns)
{
    const struct list *open = &tracing->reading->open_records;

    for (; tracing->next_open < open->count; tracing->next_open++) {
        const telem_record *span = open->at[tracing->next_open];

        if (span->time_ns >= time_ns)
            return;
        if (span->detached)
            chrome_writer.open_span(tracing->state, span);
    }
}

static void drain(struct tracing *tracing)
{
    (void)fwrite(text_string(&tracing->out), 1, tracing->out.length, tracing->file);
    text_clear(&tracing->out);
}

static void trace_record(void *context, const telem_record *record, bool is_open)
{
    struct tracing *tracing = context;

    (void)is_open;
    if (!tracing->state)
        begin_trace(tracing, record->time_ns);
    if (record->type == TELEM_RECORD_GAP)
        tracing->totals.lost += record->lost;
    else
        tracing->totals.records++;
    trace_detached_before(tracing, record->time_ns);
    chrome_writer.record(tracing->state, record);
    if (tracing->out.length >= DRAIN_BYTES)
        drain(tracing);
}

bool ring_reading_trace(struct ring_reading *reading, FILE *file)
{
    struct tracing tracing = {.reading = reading, .file = file};
    telem_snapshot *figures =
        telem_snapshot_sum((const telem_snapshot *const *)reading->open.snapshots,
                           reading->open.process_count, 0, NULL);

    visit_records(reading, trace_record, &tracing);
    if (!tracing.state)
        begin_trace(&tracing, reading->now_ns);
    trace_detached_before(&tracing, UINT64_MAX);
    chrome_writer.end_batch(tracing.state);
    for (size_t i = 0; i < reading->open_records.count; i++) {
        const telem_record *span = reading->open_records.at[i];

        if (!span->detached)
            chrome_writer.open_span(tracing.state, span);
    }
    chrome_writer.end(tracing.state, &tracing.totals, figures);
    drain(&tracing);
    text_free(&tracing.out);
    telem_snapshot_free(figures);
    return fflush(file) == 0 && !ferror(file);
}
