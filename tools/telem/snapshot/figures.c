#include <stdlib.h>

#include "model/figures.h"
#include "model/torch.h"
#include "snapshot/sections.h"
#include "text/metric_columns.h"
#include "text/table.h"
#include "text/units.h"

enum { ROWS_SHOWN = 20 };

static void add_rows(struct table *table, const telem_snapshot *snapshot,
                     const telem_metric *metric, telem_by by)
{
    struct text note = {0};
    size_t count;
    struct figures *rows = figures_of_rows(snapshot, metric, by, &count);

    for (size_t i = 0; i < count && i < ROWS_SHOWN; i++)
        table_add_row(table, &rows[i]);
    if (count > ROWS_SHOWN) {
        text_format(&note, "  and %s more; see --csv", units_count(count - ROWS_SHOWN).text);
        table_add_note(table, note.data);
    }
    text_free(&note);
    free(rows);
}

static void add_metric(struct table *table, const telem_snapshot *snapshot,
                       const struct figures *figures, unsigned choices)
{
    table_add_row(table, figures);
    for (size_t place = 0; place < TELEM_BREAKDOWNS; place++) {
        if (by_is_chosen(choices, by_shown_in(place)))
            add_rows(table, snapshot, &figures->metric, by_shown_in(place));
    }
}

void snapshot_figures(struct text *out, const telem_snapshot *snapshot, unsigned by,
                      const struct style *style)
{
    static const char *const headings[] = {"COUNTER", "GAUGE", "TIMER", "KERNEL", "OP"};
    size_t count;
    struct figures *all = figures_ranked(snapshot, &count);

    for (telem_kind kind = TELEM_KIND_COUNTER; kind <= TELEM_KIND_OP; kind++) {
        struct table table = table_of(&metric_columns, VIEW_OF(kind));

        table.heading = headings[kind];
        for (size_t i = 0; i < count; i++) {
            if (all[i].metric.kind == kind && torch_wants_row(&all[i].metric))
                add_metric(&table, snapshot, &all[i], by);
        }
        table_finish(out, &table, style);
    }
    free(all);
}
