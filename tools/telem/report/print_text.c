#include "report/print.h"

#include "model/hosts.h"
#include "text/failure.h"
#include "text/hosts.h"
#include "text/incomplete.h"
#include "text/names.h"
#include "text/spread.h"
#include "text/table.h"
#include "text/units.h"
#include "text/verdict.h"

enum { FEWEST_SIBLINGS = 30 };

struct page {
    struct text *out;
    const struct style *style;
    size_t top;
    unsigned view; /* VIEW_PROCESS, if there are several */
};

/* Prints the table under its title, unless it is empty, and frees it. */
static void print_table(const struct page *page, const char *title, bool partial,
                        struct table *table)
{
    if (table->cell_count) {
        text_add_char(page->out, '\n');
        style_add(page->out, page->style, COLOUR_BOLD, "%s", title);
        style_add(page->out, page->style, COLOUR_YELLOW, "%s", partial ? " (partial)" : "");
        text_add_char(page->out, '\n');
        table_print(page->out, table, page->style);
    }
    table_free(table);
}

static void print_list(const struct page *page, const char *title, bool partial, struct table table,
                       const struct list *rows, size_t top)
{
    for (size_t i = 0; i < rows->count && i < top; i++)
        table_add_row(&table, rows->at[i]);
    print_table(page, title, partial, &table);
    if (rows->count > top)
        text_format(page->out, "and %s more; --top shows them\n",
                    units_count(rows->count - top).text);
}

static bool has_trimmed_rings(const struct report *report)
{
    for (size_t i = 0; i < report->processes.count; i++)
        if (process_has_trimmed_rings(report->processes.at[i]))
            return true;
    return false;
}

static void print_loss(const struct page *page, const struct report *report, uint64_t count,
                       const char *what, const char *ring)
{
    if (!count)
        return;
    if (has_trimmed_rings(report))
        style_add(page->out, page->style, COLOUR_DIM,
                  "%s older %s are missing, since only a host's last copy has whole rings.",
                  units_count(count).text, what);
    else
        style_add(page->out, page->style, COLOUR_DIM,
                  "%s older %s left the rings; to keep more, raise TELEM_%s_RING_BYTES.",
                  units_count(count).text, what, ring);
    text_add_char(page->out, '\n');
}

/* Says, under a table, that `what` of it covers only the newest records. */
static void print_source(const struct page *page, bool from_rings, const char *what, bool partial)
{
    if (!from_rings)
        return;
    if (partial)
        style_add(page->out, page->style, COLOUR_YELLOW, "Partial: from the rings: %s.", what);
    else
        style_add(page->out, page->style, COLOUR_DIM, "From the rings: %s.", what);
    text_add_char(page->out, '\n');
}

static void print_heading(const struct page *page, const struct report *report)
{
    if (report->processes.count == 1) {
        const telem_process *process = report->processes.at[0];

        style_add(page->out, page->style, COLOUR_BOLD, "%s", process->name);
        text_add(page->out, " (");
        name_pid(page->out, process);
        text_format(page->out, ", %s)", telem_state_name(process->state));
    } else {
        style_add(page->out, page->style, COLOUR_BOLD, "%zu processes", report->processes.count);
        if (report->processes.count && shown_host(report->processes.at[0]))
            hosts_describe(page->out, report->totals);
    }
    name_folded(page->out, telem_snapshot_summary(report->totals)->folded_processes);
    if (report->window)
        style_add(page->out, page->style, COLOUR_NONE, ", window '%s'", report->window);
    text_format(page->out, ": %s %s\n", units_count(report->records).text,
                PLURAL(report->records, "record", "records"));
    incomplete_print(page->out, report->totals, page->style);
    print_loss(page, report, report->lost_records, "records", "RECORD");
    print_loss(page, report, report->lost_launches, "launches", "LAUNCH");
}

static void print_spans(const struct page *page, const struct report *report)
{
    const struct span_tree *tree = &report->spans;
    size_t most = page->top > FEWEST_SIBLINGS ? page->top : FEWEST_SIBLINGS;
    struct table table = table_of(&span_columns, VIEW_SPAN);
    struct text note = {0};
    size_t hidden_from = SIZE_MAX; /* a depth */

    /* Marks can have a new label each time, and so any number of siblings. */
    for (size_t i = 0; i < tree->ordered.count; i++) {
        const struct span_node *node = tree->ordered.at[i];

        if (node->depth >= hidden_from)
            continue;
        if (node->position < most) {
            hidden_from = SIZE_MAX;
            table.view = node->kind ? VIEW_SPAN : 0;
            table_add_row(&table, node);
            continue;
        }
        hidden_from = node->depth;
        text_clear(&note);
        text_format(&note, "%*sand %s more; --top shows them", 2 * (int)node->depth, "",
                    units_count(node->siblings_left).text);
        table_add_note(&table, note.data);
    }
    text_free(&note);
    table.view = 0;
    if (table.cell_count && span_work_any(&tree->outside.work))
        table_add_row(&table, &tree->outside);
    print_table(page, span_columns.title, report->partial.spans, &table);
    print_source(page, tree->ordered.count && tree->uses_rings,
                 report->lacks_rows ? "the spans of processes that have no rows"
                                    : "marks, OP BYTES, ALLOCATED and SUBMITTED",
                 report->partial.span_details);
    print_source(page, tree->ordered.count && report->late_launches,
                 "the spans of launches that came without a path", false);
    if (tree->has_unknown)
        text_add(page->out, "(unknown span) is what lay past the limit of rows (TELEM_MAX_ROWS), "
                            "or lost its path.\n");
    if (report->died_in_a_span)
        text_add(page->out, "The open spans of a dead process count up to its last record.\n");
}

static void print_live_at_peak(const struct page *page, const struct device_memory *device)
{
    struct text title = {0};

    text_format(&title, "Live at the peak of %s",
                device->all.device ? device->all.device : "the device");
    if (page->view) {
        text_add(&title, " (");
        name_pid(&title, device->all.process);
        text_add(&title, ")");
    }
    if (device->peak.span)
        text_format(&title, ", in %s", span_title(device->peak.span));
    print_list(page, title.data, device->unlisted_bytes != 0, table_of(&storage_columns, 0),
               &device->storages, page->top);
    if (!device->peak.storage_id && device->all.peak_bytes) {
        text_add_char(page->out, '\n');
        style_add(page->out, page->style, COLOUR_BOLD, "%s", title.data);
        text_add(page->out, ": not known, since its records left the rings\n");
    } else if (device->unlisted_bytes && device->unlisted_bytes != TELEM_UNKNOWN) {
        text_format(page->out, "and %s that the records do not account for\n",
                    units_bytes(device->unlisted_bytes).text);
    }
    text_free(&title);
}

static void print_memory(const struct page *page, const struct report *report)
{
    const struct keyed *devices = &report->memory.devices;
    struct table table = table_of(&memory_columns, page->view | VIEW_PLACE);

    for (const struct device_memory *device = NULL; (device = keyed_next(devices, device));) {
        table_add_row(&table, &device->all);
        for (size_t i = 0; i < device->categories.count; i++)
            if (((const struct memory_use *)device->categories.at[i])->peak_bytes)
                table_add_row(&table, device->categories.at[i]);
    }
    print_table(page, memory_columns.title, report->partial.peaks, &table);
    for (const struct device_memory *device = NULL; (device = keyed_next(devices, device));)
        print_live_at_peak(page, device);
    print_source(page, keyed_count(devices), "the storages at each peak",
                 report->partial.unmatched_frees);
    print_list(page, "Frees without an alloc", report->partial.unmatched_frees,
               table_of(&storage_columns, page->view | VIEW_PLACE), &report->memory.unmatched_frees,
               page->top);
    print_source(page, report->memory.unmatched_frees.count, "these frees",
                 report->partial.unmatched_frees);
}

static void print_shapes(const struct page *page, const char *title, bool partial, unsigned view,
                         const struct shapes *shapes)
{
    print_list(page, title, partial, table_of(&shape_columns, view), &shapes->ranked, page->top);
    print_source(page, shapes->uses_rings, "those of processes that have no rows",
                 shapes->is_partial);
}

static void print_busy(const struct page *page, const struct report *report)
{
    struct table table = table_of(&busy_columns, page->view);

    /* An adapter's counter has the same work as its launches' records, and all of it. */
    for (size_t i = 0; i < report->busy.all.count; i++) {
        const struct busy_device *device = report->busy.all.at[i];

        if (!report->devices.count || strcmp(device->source, "launches") != 0)
            table_add_row(&table, device);
    }

    bool any = table.cell_count > 0;
    print_table(page, busy_columns.title, report->partial.busy, &table);
    print_source(page, any, "these intervals", report->partial.busy);
}

void report_print_text(struct text *out, const struct report *report, size_t top,
                       const struct style *style)
{
    const struct page page = {out, style, top, report->processes.count > 1 ? VIEW_PROCESS : 0};

    verdicts_text(out, &report->verdicts, VERDICTS_GRAVE, style);
    print_heading(&page, report);
    verdicts_text(out, &report->verdicts, VERDICTS_PLAIN, style);
    if (!verdicts_tell_failure(&report->verdicts))
        failures_text(out, report->totals, style);
    print_list(&page, open_site_columns.title, false, table_of(&open_site_columns, 0),
               &report->open_sites, top);
    print_list(&page, device_columns.title, false, table_of(&device_columns, page.view),
               &report->devices, SIZE_MAX);
    print_spans(&page, report);
    print_shapes(&page, "Ops", report->partial.ops, VIEW_OP, &report->ops);
    print_shapes(&page, "Kernels", report->partial.kernels, VIEW_KERNEL, &report->kernels);
    print_memory(&page, report);
    print_busy(&page, report);
    spread_text(out, &report->verdicts, style);
}
