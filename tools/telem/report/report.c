/* One process at a time, so that memory follows the largest process and not their number. */
#include "report/report.h"

#include <string.h>

#include "model/detached.h"
#include "model/devices.h"
#include "model/open_spans.h"
#include "model/processes.h"
#include "model/record.h"

/* The process in hand. */
struct process_report {
    struct report *report;
    const telem_process *process;
    uint64_t since_ns; /* the window's start */
    struct span_totals totals;
    struct span_records spans;
    uint64_t lost_records;
    uint64_t lost_launches;
};

static bool is_in_window(const struct process_report *one, const telem_record *record)
{
    return record->type != TELEM_RECORD_GAP && record_end_ns(record) >= one->since_ns;
}

static void add_record(struct process_report *one, const telem_record *record)
{
    struct report *report = one->report;

    if (record->type != TELEM_RECORD_GAP)
        report->records++;
    else if (record->lost_launches)
        one->lost_launches += record->lost;
    else
        one->lost_records += record->lost;
    /* A peak knows no window. */
    if (record->type == TELEM_RECORD_ALLOC || record->type == TELEM_RECORD_FREE)
        storages_add(&report->memory, record);
    if (!is_in_window(one, record))
        return;
    span_records_note(&one->spans, record);
    busy_add(&report->busy, record);
    if (record->type == TELEM_RECORD_OP)
        shapes_add_op(&report->ops, record);
    else if (record->type == TELEM_RECORD_LAUNCH && !one->totals.has_rows)
        shapes_add_launch(&report->kernels, record->launch);
}

static void note_open_span(void *context, const telem_record *span)
{
    struct process_report *one = context;

    one->report->died_in_a_span |= span->process->state == TELEM_STATE_DEAD;
    span_records_note_open(&one->spans, span);
}

static void add_records(struct process_report *one, telem_cursor *cursor, struct open_spans *open)
{
    const telem_record *record;

    while ((record = telem_cursor_next(cursor))) {
        telem_record lasting = *record;

        lasting.process = one->process;
        /* To the totals, a span that has ended since they were read is still open. */
        if (!one->totals.has_rows)
            open_spans_see(open, record);
        add_record(one, &lasting);
    }
    open_spans_visit(open, note_open_span, one);
    telem_cursor_rewind(cursor);
    while ((record = telem_cursor_next(cursor))) {
        if (is_in_window(one, record))
            span_records_add(&one->spans, record);
    }
    span_records_end(&one->spans);
}

static bool had_no_ring(const telem_snapshot *snapshot)
{
    for (size_t i = 0; telem_snapshot_error(snapshot, i); i++)
        if (strcmp(telem_snapshot_error(snapshot, i)->cause, "no_ring") == 0)
            return true;
    return false;
}

static void add_batch(struct report *report, const telem_process *process, telem_cursor *cursor,
                      struct open_spans *open, const telem_snapshot *totals)
{
    const telem_summary *summary = telem_snapshot_summary(totals);
    uint64_t now_ns = telem_snapshot_process(totals, 0)->now_ns;
    struct process_report one = {.report = report,
                                 .process = process,
                                 .totals = {.tree = &report->spans},
                                 .spans = {.totals = &one.totals}};

    if (report->window)
        one.since_ns = subtract_or_zero(now_ns, summary->duration_ns);
    span_totals_add(&one.totals, totals);
    add_records(&one, cursor, open);
    /* A thread that had no room for a ring leaves no gap, but its launches are counted. */
    if (one.lost_launches < summary->dropped_launches)
        one.lost_launches = summary->dropped_launches;
    report->lost_records += one.lost_records;
    report->lost_launches += one.lost_launches;

    bool has_rows = one.totals.has_rows;
    bool no_records = one.lost_records || had_no_ring(totals);
    bool no_launches = one.lost_launches > 0;
    report->partial.spans |= !has_rows && (no_records || no_launches);
    report->late_launches |= one.totals.late_launches;
    report->lacks_rows |= !has_rows && keyed_count(&one.totals.timers);
    report->partial.span_details |= no_records || no_launches;
    report->partial.unmatched_frees |= no_records;
    report->partial.peaks |= telem_snapshot_process(totals, 0)->memory_partial;
    storages_end_process(&report->memory, process, totals, &one.spans);
    span_records_free(&one.spans);
    span_totals_free(&one.totals);
    shapes_end_process(&report->ops, totals, TELEM_KIND_OP, no_records && !has_rows);
    shapes_end_process(&report->kernels, totals, TELEM_KIND_KERNEL, no_launches && !has_rows);
    busy_end_process(&report->busy);
    if (!process->folded)
        devices_add(&report->devices, totals, process);
}

static void add_open_site(struct report *report, const telem_open_span *span, uint64_t rank)
{
    struct text path = {0};

    open_span_spell(&path, span);

    size_t site_bytes = strlen(span->site) + 1;
    struct open_site *open = memory_zeroed(1, sizeof *open + site_bytes + path.length + 1);

    *open = (struct open_site){rank, span->pid, span->elapsed_ns, NULL, NULL};
    open->site = memcpy(open->texts, span->site, site_bytes);
    open->span = memcpy(open->texts + site_bytes, text_string(&path), path.length + 1);
    list_add(&report->open_sites, open);
    text_free(&path);
}

/* Of spans that lie one in another, only the innermost that has a site. */
static void add_open_sites(struct report *report, const telem_snapshot *snapshot)
{
    const telem_open_span *span;

    for (size_t i = 0; (span = telem_snapshot_open_span(snapshot, i)); i++) {
        const telem_open_span *next = telem_snapshot_open_span(snapshot, i + 1);

        if (span->site && !(next && next->site && next->parent == span->id))
            add_open_site(report, span, telem_snapshot_process(snapshot, 0)->rank);
    }
}

static int add_process(struct report *report, telem_reader *reader, size_t index,
                       telem_error *error)
{
    struct open_spans open;
    telem_snapshot *window = NULL;
    telem_cursor *cursor = NULL;
    int status = open_spans_take_some(&open, reader, index, 1, TELEM_TAKE_NO_LAUNCHES, error);

    if (status == 0)
        add_open_sites(report, open.snapshots[0]);
    if (status == 0 && report->window) {
        window = telem_snapshot_take_process(reader, index, report->window, TELEM_TAKE_NO_LAUNCHES,
                                             error);
        status = window ? 0 : error->code;
    }
    if (status == 0) {
        cursor = telem_cursor_open_process(reader, index, error);
        status = cursor ? telem_cursor_poll(cursor, error) : error->code;
    }
    if (!telem_reader_process(reader, index)->folded)
        list_add(&report->processes, telem_reader_process(reader, index));
    if (status >= 0)
        add_batch(report, telem_reader_process(reader, index), cursor, &open,
                  window ? window : open.snapshots[0]);
    telem_cursor_close(cursor);
    telem_snapshot_free(window);
    open_spans_free(&open);
    return status;
}

static void judge_loss(struct report *report)
{
    const telem_summary *summary = telem_snapshot_summary(report->totals);
    bool incomplete = summary->dropped_samples || summary->dropped_processes;
    struct report_partial *partial = &report->partial;

    partial->spans |= report->spans.has_unknown || incomplete;
    partial->span_details |= incomplete;
    partial->busy = partial->span_details;
    partial->ops = report->ops.is_partial || incomplete;
    partial->kernels = report->kernels.is_partial || incomplete;
    partial->unmatched_frees |= partial->peaks || incomplete;
}

int report_make_window(struct report *report, telem_reader *reader, const char *window,
                       telem_error *error)
{
    size_t count;
    size_t *indexes = processes_by_rank(reader, &count);
    int status = 0;

    *report = (struct report){.window = window};
    for (size_t i = 0; status >= 0 && i < count; i++)
        status = add_process(report, reader, indexes[i], error);
    free(indexes);
    if (status >= 0)
        report->totals = telem_snapshot_take(reader, window,
                                             TELEM_TAKE_FIGURES_ONLY | TELEM_TAKE_NO_ROWS, error);
    if (!report->totals)
        return error->code;
    report->verdicts = verdicts_take(reader, window);
    span_tree_finish(&report->spans);
    shapes_finish(&report->ops);
    shapes_finish(&report->kernels);
    judge_loss(report);
    return 0;
}

void report_free(struct report *report)
{
    verdicts_free(&report->verdicts);
    list_free_all(&report->open_sites);
    span_tree_free(&report->spans);
    shapes_free(&report->ops);
    shapes_free(&report->kernels);
    storages_free(&report->memory);
    busy_free(&report->busy);
    telem_snapshot_free(report->totals);
    free(report->processes.at);
    list_free_all(&report->devices);
}
