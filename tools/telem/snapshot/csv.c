#include <stdlib.h>
#include <time.h>

#include "base/clock.h"
#include "model/figures.h"
#include "snapshot/snapshot.h"
#include "text/escape.h"
#include "text/metric_columns.h"
#include "text/names.h"

/* The window's end in UTC, to the millisecond. */
static void add_time(struct text *out, const telem_snapshot *snapshot)
{
    char date[sizeof("1970-01-01T00:00:00")];
    struct timespec end;
    struct tm parts;
    uint64_t latest = 0;

    for (size_t i = 0; telem_snapshot_process(snapshot, i); i++) {
        const telem_process *process = telem_snapshot_process(snapshot, i);
        uint64_t unix_ns = process->start_unix_ns + (process->now_ns - process->start_ns);

        latest = unix_ns > latest ? unix_ns : latest;
    }
    end = clock_timespec(latest);
    if (gmtime_r(&end.tv_sec, &parts) && strftime(date, sizeof(date), "%FT%T", &parts))
        text_format(out, "%s.%03ldZ", date, end.tv_nsec / 1000000);
}

struct sheet {
    struct text *out;
    struct text window; /* the first two fields */
    unsigned by;
};

static void add_line(struct sheet *sheet, unsigned view, const struct figures *figures)
{
    struct text row = {0};

    text_add(sheet->out, sheet->window.data);
    columns_csv(sheet->out, &metric_columns, view, figures);
    if (figures->row)
        name_row(&row, figures->row, figures->by);
    text_add(sheet->out, sheet->by ? "," : "");
    escape_csv(sheet->out, row.data);
    text_add_char(sheet->out, '\n');
    text_free(&row);
}

/* They have a kind of their own, so that no sum by kind counts them twice. */
static void add_rows(struct sheet *sheet, const telem_snapshot *snapshot,
                     const telem_metric *metric, telem_by by)
{
    struct text kind = {0};
    size_t count;
    struct figures *rows = figures_of_rows(snapshot, metric, by, &count);

    for (size_t i = 0; i < count; i++) {
        text_clear(&kind);
        text_format(&kind, "%s_%s", rows[i].kind, telem_breakdown_of(by)->key);
        rows[i].kind = kind.data;
        add_line(sheet, VIEW_OF(metric->kind), &rows[i]);
    }
    text_free(&kind);
    free(rows);
}

void snapshot_csv(struct text *out, const telem_snapshot *snapshot, unsigned by, bool first)
{
    const telem_summary *summary = telem_snapshot_summary(snapshot);
    struct sheet sheet = {out, .by = by};
    const telem_metric *metric;

    if (first) {
        text_add(out, "time,duration_ns");
        columns_csv(out, &metric_columns, 0, NULL);
        text_add(out, by ? ",row\n" : "\n");
    }
    add_time(&sheet.window, snapshot);
    text_add_char(&sheet.window, ',');
    if (summary->duration_ns != TELEM_UNKNOWN)
        text_add_u64(&sheet.window, summary->duration_ns);
    for (size_t i = 0; (metric = metric_or_op(snapshot, i)); i++) {
        struct figures figures = figures_of(snapshot, metric);

        add_line(&sheet, VIEW_OF(metric->kind), &figures);
        for (size_t place = 0; place < TELEM_BREAKDOWNS; place++) {
            if (by_is_chosen(by, by_shown_in(place)))
                add_rows(&sheet, snapshot, metric, by_shown_in(place));
        }
    }
    for (size_t i = 0; i < summary->incomplete_count; i++) {
        const telem_cause *cause = telem_snapshot_incomplete(snapshot, i);
        telem_metric row = {.name = cause->name,
                            .labels = &(telem_label){"advice", cause->advice},
                            .label_count = 1};

        add_line(&sheet, 0, &(struct figures){row, "incomplete"});
    }
    text_free(&sheet.window);
}
