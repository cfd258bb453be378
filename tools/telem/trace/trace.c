#include "trace/trace.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cli/message.h"
#include "model/open_spans.h"
#include "model/record.h"
#include "text/hosts.h"
#include "text/incomplete.h"
#include "text/units.h"
#include "trace/chrome.h"
#include "trace/jsonl.h"

enum {
    DRAIN_BYTES = 1 << 16,
    /* A default ring lasts 8 ms at a million spans a second. */
    POLL_INTERVAL_NS = 2000000,
    /* Looking for new processes takes at most one part in so many of the time. */
    REFRESH_SHARE = 50,
};

struct described_process {
    const char *name;
    telem_state state;
    uint64_t alive_ns; /* when it was last seen running */
    bool finished;     /* its open spans have been written */
};

struct exporter {
    telem_reader *reader;
    const struct trace_options *options;
    telem_cursor *cursor;
    const struct trace_writer *writer;
    void *state;     /* the writer's, once it has begun */
    bool running;    /* the last poll was not the last that can bring anything */
    bool unfinished; /* a process may have ended whose open spans are still to be written */
    uint64_t cut_ns;
    uint64_t origin_ns;    /* or earlier, if the first record is */
    uint64_t member_count; /* of jobs, among the described */
    struct keyed described;
    struct keyed names;
    struct open_spans open;
    struct trace_totals totals;
    struct text out;
    FILE *file;
    int failure; /* -errno of the first write that failed */
};

enum trace_format trace_format_for(const char *path)
{
    const char *extension = path ? strrchr(path, '.') : NULL;

    return extension && strcmp(extension, ".jsonl") == 0 ? TRACE_JSONL : TRACE_CHROME;
}

static void drain(struct exporter *exporter)
{
    struct text *out = &exporter->out;

    errno = 0;
    if (!exporter->failure &&
        (fwrite(text_string(out), 1, out->length, exporter->file) != out->length ||
         fflush(exporter->file) != 0))
        exporter->failure = errno ? -errno : -EIO;
    text_clear(out);
}

static void lower_origin(struct exporter *exporter, uint64_t time_ns)
{
    if (time_ns < exporter->origin_ns)
        exporter->origin_ns = time_ns;
}

static struct described_process *described(struct exporter *exporter, const telem_process *process)
{
    keyed_text(&exporter->described, process->id);
    return keyed_get(&exporter->described, sizeof(struct described_process), NULL);
}

static bool is_wanted(const struct exporter *exporter, const telem_process *process)
{
    const struct trace_options *options = exporter->options;

    return !options->wants || options->wants(options->wanted, process);
}

static void describe_processes(struct exporter *exporter)
{
    const telem_process *process;

    for (size_t i = 0; (process = telem_reader_process(exporter->reader, i)); i++) {
        if (process->folded || !is_wanted(exporter, process))
            continue;

        const char *name = process->name ? process->name : "";
        struct described_process *known = described(exporter, process);

        if (!known->name && process->job)
            exporter->member_count++;
        if (process->state == TELEM_STATE_RUNNING)
            known->alive_ns = process->now_ns;
        if (known->name && known->state == process->state && strcmp(known->name, name) == 0)
            continue;
        known->name = keyed_intern_text(&exporter->names, name);
        known->state = process->state;
        exporter->unfinished |= process->state != TELEM_STATE_RUNNING;
        exporter->writer->process(exporter->state, process);
    }
}

static const telem_record *next_wanted(struct exporter *exporter)
{
    const telem_record *record;

    while ((record = telem_cursor_next(exporter->cursor))) {
        open_spans_see(&exporter->open, record);
        if (record_end_ns(record) >= exporter->cut_ns && is_wanted(exporter, record->process))
            break;
    }
    return record;
}

static void write_open_span(void *context, const telem_record *span)
{
    struct exporter *exporter = context;
    const struct described_process *known = described(exporter, span->process);
    telem_record longer = *span;

    /* A follower knows more of a dead process than its last record: when it last saw it alive. */
    if (known->state == TELEM_STATE_DEAD && known->alive_ns > record_end_ns(span))
        longer.duration_ns = known->alive_ns - span->time_ns;
    if (!known->finished && is_wanted(exporter, span->process))
        exporter->writer->open_span(exporter->state, &longer);
}

static void write_detached_before(struct exporter *exporter, uint64_t time_ns)
{
    if (exporter->writer->nests_detached)
        open_spans_visit_detached(&exporter->open, time_ns, write_open_span, exporter);
}

static int write_batch(struct exporter *exporter, telem_error *error)
{
    int polled = telem_cursor_poll(exporter->cursor, error);

    if (polled < 0)
        return polled;
    exporter->running = polled > 0;

    const telem_record *record = next_wanted(exporter);
    if (!exporter->state) {
        lower_origin(exporter, record ? record->time_ns : clock_now_ns());
        exporter->state = exporter->writer->begin(&exporter->out, exporter->origin_ns);
    }
    describe_processes(exporter);
    for (; record && !exporter->failure; record = next_wanted(exporter)) {
        if (record->type == TELEM_RECORD_GAP)
            exporter->totals.lost += record->lost;
        else
            exporter->totals.records++;
        write_detached_before(exporter, record->time_ns);
        exporter->writer->record(exporter->state, record);
        if (exporter->out.length >= DRAIN_BYTES)
            drain(exporter);
    }
    write_detached_before(exporter, UINT64_MAX);
    if (exporter->writer->end_batch)
        exporter->writer->end_batch(exporter->state);
    return 0;
}

/* Writes the open spans of the processes that have ended, before a refresh can drop them. */
static int finish_ended(struct exporter *exporter, telem_error *error)
{
    const telem_process *process;
    int status = 0;

    exporter->unfinished = false;
    for (size_t i = 0; !status && (process = telem_reader_process(exporter->reader, i)); i++) {
        struct described_process *known = described(exporter, process);
        struct open_spans open;

        if (known->state == TELEM_STATE_RUNNING || known->finished)
            continue;
        status = open_spans_take_some(&open, exporter->reader, i, 1,
                                      TELEM_TAKE_NO_LAUNCHES | TELEM_TAKE_NO_ROWS, error);
        open_spans_visit(&open, write_open_span, exporter);
        open_spans_free(&open);
        known->finished = true;
    }
    return status;
}

static void sleep_until(uint64_t time_ns)
{
    struct timespec until = clock_timespec(time_ns);

    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

/* Leaves the last batch, and a failed write, to the caller. */
static int follow(struct exporter *exporter, const struct trace_options *options,
                  telem_error *error)
{
    const telem_process *oldest = telem_reader_process(exporter->reader, 0);
    uint64_t refresh_due_ns = 0;

    /* A span that ends later can have started at any time. */
    if (oldest)
        lower_origin(exporter, oldest->start_ns);
    while (options->keep_following(options->context, exporter->running)) {
        uint64_t poll_due_ns = clock_now_ns() + POLL_INTERVAL_NS;
        int status = write_batch(exporter, error);

        if (status == 0 && exporter->unfinished)
            status = finish_ended(exporter, error);
        drain(exporter);
        if (status < 0 || exporter->failure)
            return status;
        sleep_until(poll_due_ns);

        uint64_t now_ns = clock_now_ns();
        if (now_ns < refresh_due_ns)
            continue;

        /* Unlike the time that passes, this does not grow while others have the processor. */
        uint64_t spent_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        status = telem_reader_refresh(exporter->reader, error);
        if (status < 0)
            return status;
        refresh_due_ns =
            now_ns + REFRESH_SHARE * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - spent_ns);
    }
    /* A job may have gained a process since the last look. Others would only lose theirs. */
    oldest = telem_reader_process(exporter->reader, 0);
    return !oldest || oldest->job ? telem_reader_refresh(exporter->reader, error) : 0;
}

static int export_all(struct exporter *exporter, const struct trace_options *options,
                      telem_error *error)
{
    int status = open_spans_take(&exporter->open, exporter->reader, error);

    if (status < 0)
        return status;
    if (options->last_ns && exporter->open.present_ns > options->last_ns)
        exporter->cut_ns = exporter->open.present_ns - options->last_ns;
    lower_origin(exporter, exporter->open.earliest_ns);
    if (options->keep_following) {
        open_spans_free(&exporter->open);
        status = follow(exporter, options, error);
        if (status == 0)
            status = open_spans_take(&exporter->open, exporter->reader, error);
    }
    if (status == 0)
        status = write_batch(exporter, error);
    if (status == 0)
        open_spans_visit(&exporter->open, write_open_span, exporter);
    return status;
}

/* Those that were folded before the trace could find their rings. */
static uint64_t count_unseen_members(const struct exporter *exporter)
{
    const telem_process *process;
    uint64_t count = 0;

    for (size_t i = 0; (process = telem_reader_process(exporter->reader, i)); i++) {
        if (process->job)
            count += process->folded ? process->folded : 1;
    }
    return count > exporter->member_count ? count - exporter->member_count : 0;
}

void trace_remark_on_folded(const struct trace_totals *totals)
{
    if (totals->folded)
        remark("the trace lacks %s ended %s that had been folded, and so had no rings any more",
               units_count(totals->folded).text, PLURAL(totals->folded, "process", "processes"));
}

static void add_remarks(struct text *remarks, const telem_snapshot *figures)
{
    const struct style plain = {0};
    struct text clocks = {0};

    incomplete_print(remarks, figures, &plain);
    if (hosts_tell_of_clocks(&clocks, figures)) {
        style_add(remarks, &plain, COLOUR_NONE, "%s", clocks.data);
        text_add_char(remarks, '\n');
    }
    text_free(&clocks);
}

int trace_write(telem_reader *reader, FILE *out, const struct trace_options *options,
                struct trace_totals *totals, telem_error *error)
{
    telem_cursor *cursor = telem_cursor_open(reader, error);

    if (!cursor)
        return error->code;

    struct exporter *exporter = memory_zeroed(1, sizeof *exporter);
    exporter->reader = reader;
    exporter->options = options;
    exporter->cursor = cursor;
    exporter->running = true;
    exporter->writer = options->format == TRACE_JSONL ? &jsonl_writer : &chrome_writer;
    exporter->origin_ns = TELEM_UNKNOWN;
    exporter->file = out;

    int status = export_all(exporter, options, error);
    exporter->totals.folded = count_unseen_members(exporter);
    /* Also after a failure to read, so that what was written can be opened. */
    telem_snapshot *figures =
        telem_snapshot_take(reader, NULL, TELEM_TAKE_FIGURES_ONLY | TELEM_TAKE_NO_ROWS, NULL);
    if (exporter->state)
        exporter->writer->end(exporter->state, &exporter->totals, figures);
    if (figures && options->remarks)
        add_remarks(options->remarks, figures);
    telem_snapshot_free(figures);
    drain(exporter);
    if (exporter->failure && status == 0) {
        status = exporter->failure;
        error->code = status;
        (void)snprintf(error->message, sizeof error->message, "cannot write the trace: %s",
                       strerror(-status));
    }
    if (totals)
        *totals = exporter->totals;
    open_spans_free(&exporter->open);
    keyed_free(&exporter->described, NULL);
    keyed_free(&exporter->names, NULL);
    telem_cursor_close(cursor);
    text_free(&exporter->out);
    free(exporter);
    return status;
}
