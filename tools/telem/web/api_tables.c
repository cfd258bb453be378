/* The tables of /api/view, with their cells as the page shows them. */
#include <math.h>
#include <stdio.h>

#include "base/json.h"
#include "report/columns.h"
#include "report/span_contents.h"
#include "text/board_columns.h"
#include "text/units.h"
#include "web/api.h"

#define NOTABLE_AGE_NS (3 * NS_PER_SECOND)

/* A table that is being written. */
struct sheet {
    const struct page_view *view;
    const char *name;
    const struct columns *columns;
    unsigned in_view;
    bool is_sortable;
    size_t most_rows;
};

/* The query's NAME.`option`. */
static const char *option_of(const struct page_view *view, const char *name, const char *option)
{
    char key[32];

    (void)snprintf(key, sizeof(key), "%s.%s", name, option);
    return request_value(view->request, key);
}

static struct sheet sheet_of(const struct page_view *view, const char *name,
                             const struct columns *columns, unsigned in_view)
{
    const char *asked = option_of(view, name, "rows");
    size_t most = asked ? strtoull(asked, NULL, 10) : 0;

    return (struct sheet){view, name, columns, in_view,
                          .most_rows = most > API_MOST_ROWS ? most : API_MOST_ROWS};
}

static bool is_shown(const struct sheet *sheet, const struct column *column)
{
    return column->heading && column_in_view(column, sheet->in_view);
}

/* Leaves the list of rows open. Of `total` rows, `count` pass the filter. */
static void begin_sheet(const struct sheet *sheet, size_t total, size_t count)
{
    struct text *out = sheet->view->out;

    json_begin(out, sheet->name);
    json_uint(out, "total", total);
    json_uint(out, "count", count);
    json_begin_list(out, "columns");
    for (size_t i = 0; i < sheet->columns->count; i++) {
        const struct column *column = &sheet->columns->at[i];

        if (!is_shown(sheet, column))
            continue;
        json_begin(out, NULL);
        json_text(out, "heading", column->heading);
        json_text(out, "help", column->help);
        json_text(out, "sort", sheet->is_sortable ? column->key : NULL);
        json_flag(out, "figure", column->kind >= COLUMN_RIGHT);
        json_end(out);
    }
    json_end_list(out);
    json_begin_list(out, "rows");
}

static void end_sheet(const struct sheet *sheet)
{
    json_end_list(sheet->view->out);
    json_end(sheet->view->out);
}

/* `name`, unless NULL, stands in the first. */
static void add_cells(const struct sheet *sheet, const void *row, const char *name)
{
    static const char *const tones[] = {[COLOUR_DIM] = "dim",
                                        [COLOUR_RED] = "bad",
                                        [COLOUR_GREEN] = "good",
                                        [COLOUR_YELLOW] = "warn"};
    struct text *out = sheet->view->out;

    json_begin_list(out, "cells");
    for (size_t i = 0; i < sheet->columns->count; i++) {
        struct cell cell = {0};

        if (!is_shown(sheet, &sheet->columns->at[i]))
            continue;
        if (i == 0 && name)
            text_add(&cell.text, name);
        else
            column_cell(&cell, &sheet->columns->at[i], row);
        json_begin_list(out, NULL);
        api_take_text(out, NULL, &cell.text);
        if (tones[cell.colour])
            json_text(out, NULL, tones[cell.colour]);
        json_end_list(out);
    }
    json_end_list(out);
}

static const struct short_name *short_name_of(const struct sheet *sheet, uint64_t key)
{
    return short_names_find(&sheet->view->request->site->names, key);
}

/* As heights from 0 to 100, which are far cheaper to write than the values. */
static void add_trend(struct text *out, const struct point *trend)
{
    double heights[HISTORY_RECENT];

    points_heights(heights, trend, HISTORY_RECENT);
    json_begin_list(out, "trend");
    for (size_t i = 0; i < HISTORY_RECENT; i++)
        json_known(out, NULL, isnan(heights[i]) ? TELEM_UNKNOWN : (uint64_t)(100 * heights[i]));
    json_end_list(out);
}

static void add_row(const struct sheet *sheet, enum section section, const struct row *row)
{
    struct text *out = sheet->view->out;
    bool has_trend = row->key && section != SECTION_CHANGES && !sheet->view->board.is_copy;
    const char *name = NULL;

    if (section <= SECTION_KERNELS)
        name = text_string(&short_name_of(sheet, row->key)->in_table);
    else if (section == SECTION_CHANGES)
        name = text_string(&short_name_of(sheet, row->key)->in_chart);
    else if (section == SECTION_SPREAD)
        name = row->title;
    json_begin(out, NULL);
    if (row->key)
        api_key(out, "key", row->key);
    if (row->member)
        json_text(out, "process", row->process.id);
    add_cells(sheet, row, name);
    if (has_trend)
        add_trend(out, row->trend);
    json_end(out);
}

static struct sheet sheet_of_section(const struct page_view *view, const char *name,
                                     enum section section)
{
    unsigned in_view = section == SECTION_KERNELS ? BOARD_KERNEL_PAGE : BOARD_PAGE;
    struct sheet sheet =
        sheet_of(view, name, &board_columns[section], in_view | board_views(&view->board));

    sheet.is_sortable = section <= SECTION_KERNELS;
    return sheet;
}

static void add_rows(const struct sheet *sheet, enum section section, const struct rows *rows)
{
    begin_sheet(sheet, rows->unfiltered_count, rows->count);
    for (size_t i = 0; i < rows->count && i < sheet->most_rows; i++)
        add_row(sheet, section, &rows->items[i]);
    end_sheet(sheet);
}

/* From the query's NAME.filter, and NAME.sort, which a leading "-" reverses. */
static struct arrangement arrangement_of(const struct sheet *sheet)
{
    const char *sort = option_of(sheet->view, sheet->name, "sort");
    struct arrangement arrangement = {api_spell, option_of(sheet->view, sheet->name, "filter"),
                                      .reversed = sort && *sort == '-',
                                      .most_shown = sheet->most_rows};

    for (enum sort i = 0; sort && i < SORT_KEYS; i++)
        if (strcmp(sort + arrangement.reversed, sort_names[i]) == 0)
            arrangement.sort = i;
    return arrangement;
}

static void add_section(const struct page_view *view, const char *name, enum section section)
{
    struct sheet sheet = sheet_of_section(view, name, section);
    struct arrangement arrangement = arrangement_of(&sheet);
    bool as_they_are = !arrangement.filter && arrangement.sort == SORT_TIME &&
                       !arrangement.reversed && sheet.most_rows == API_MOST_ROWS;

    if (section <= SECTION_KERNELS && as_they_are && !view->board.choice.from_ns) {
        add_rows(&sheet, section, &view->metrics[section]);
        return;
    }

    struct rows rows = rows_of(&view->board, section, &arrangement);
    add_rows(&sheet, section, &rows);
    rows_free(&rows);
}

static void add_rows_of_chosen(const struct page_view *view, const char *name, enum section section)
{
    struct sheet sheet = sheet_of_section(view, name, section);
    struct rows rows = {0};

    if (view->chosen && !view->open_span)
        rows = rows_of_metric(view->with_rows, view->chosen, section);
    add_rows(&sheet, section, &rows);
    rows_free(&rows);
}

static void add_node(const struct sheet *sheet, const struct span_node *node, uint64_t whole_ns)
{
    struct text *out = sheet->view->out;
    struct text name = {0};

    api_spell(&name,
              &(telem_metric){TELEM_KIND_TIMER, span_title(node), node->labels, node->label_count});
    json_begin(out, NULL);
    api_key(out, "span", span_node_key(node));
    json_uint(out, "depth", node->depth);
    json_real(out, "bar", whole_ns ? (double)node->total_ns / (double)whole_ns : 0);
    add_cells(sheet, node, text_string(&name));
    json_end(out);
    text_free(&name);
}

static void add_tree(const struct page_view *view)
{
    const struct list *nodes = &view->tree.ordered;
    struct sheet sheet = sheet_of(view, "tree", &span_columns, VIEW_SPAN | VIEW_BOARD);
    uint64_t longest_ns = nodes->count ? ((const struct span_node *)nodes->at[0])->total_ns : 0;

    begin_sheet(&sheet, nodes->count, nodes->count);
    for (size_t i = 0; i < nodes->count && i < sheet.most_rows; i++)
        add_node(&sheet, nodes->at[i], longest_ns);
    end_sheet(&sheet);
}

static void add_children(const struct page_view *view)
{
    const struct span_node *child = view->open_span ? view->open_span->first_child : NULL;
    struct sheet sheet = sheet_of(view, "inner-spans", &span_columns, VIEW_SPAN | VIEW_BOARD);
    size_t count = child ? child->siblings_left : 0;

    begin_sheet(&sheet, count, count);
    for (; child && child->position < sheet.most_rows; child = child->next_sibling)
        add_node(&sheet, child, view->open_span->total_ns);
    end_sheet(&sheet);
}

/* Returns how many there are. */
static size_t add_contents(const struct page_view *view, const char *name,
                           enum span_content content)
{
    struct sheet sheet = sheet_of(view, name, &span_content_columns[content], 0);
    struct list parts = {0};

    if (view->open_span)
        parts = span_contents(view->with_rows, view->open_span, content);

    size_t count = parts.count;
    begin_sheet(&sheet, count, count);
    for (size_t i = 0; i < parts.count && i < sheet.most_rows; i++) {
        const struct span_part *part = parts.at[i];
        uint64_t key = period_key(&part->figures.metric);
        const struct text *short_name = &short_name_of(&sheet, key)->in_chart;

        json_begin(view->out, NULL);
        if (short_name->length)
            api_key(view->out, "key", key);
        add_cells(&sheet, part,
                  short_name->length && content != SPAN_LINES ? text_string(short_name) : NULL);
        json_end(view->out);
    }
    end_sheet(&sheet);
    list_free_all(&parts);
    return count;
}

static void add_chosen(const struct page_view *view, size_t content_count)
{
    const struct span_node *span = view->open_span;
    struct text title = {0};

    if (!span && !view->chosen)
        return;
    json_begin(view->out, "chosen");
    if (span) {
        span_path(&title, span);
        api_key(view->out, "event", period_key(&(telem_metric){TELEM_KIND_TIMER, span->name}));
    } else {
        text_add(&title, view->chosen->title);
        if (view->chosen->figures.metric.kind >= TELEM_KIND_TIMER)
            api_key(view->out, "event", view->chosen->key);
    }
    api_take_text(view->out, "title", &title);
    if (span && !span->first_child) {
        const telem_metric *timer = view->chosen ? &view->chosen->figures.metric : NULL;

        if (timer && timer->detached && !timer->entered)
            json_text(view->out, "note",
                      "The spans that ran during it stand beside it in the tree.");
        else if (content_count == 0)
            json_text(view->out, "note", "Nothing was recorded inside it.");
    }
    json_end(view->out);
}

/* Rows have no history, and those of a large target are renewed only now and then. */
static void add_rows_note(const struct page_view *view)
{
    struct text note = {0};

    if (view->board.choice.from_ns)
        text_add(&note, "since the start, not of the stretch");
    else if (view->rows_age_ns >= NOTABLE_AGE_NS && !view->board.is_copy)
        text_format(&note, "as of %s ago", units_age(view->rows_age_ns).text);
    api_take_text(view->out, "rows_note", &note);
}

void api_tables(const struct page_view *view)
{
    json_begin(view->out, "tables");
    add_section(view, "counters", SECTION_COUNTERS);
    add_section(view, "gauges", SECTION_GAUGES);
    add_section(view, "timers", SECTION_TIMERS);
    add_section(view, "kernels", SECTION_KERNELS);
    add_section(view, "devices", SECTION_DEVICES);
    add_section(view, "spread", SECTION_SPREAD);
    add_section(view, "ranks", SECTION_PROCESSES);
    add_section(view, "changes", SECTION_CHANGES);
    add_rows_of_chosen(view, "shapes", SECTION_SHAPES);
    add_rows_of_chosen(view, "spans", SECTION_PATHS);
    add_rows_of_chosen(view, "sites", SECTION_SITES);
    add_tree(view);
    add_children(view);

    size_t content_count = add_contents(view, "inner-kernels", SPAN_KERNELS);
    content_count += add_contents(view, "inner-counters", SPAN_COUNTERS);
    content_count += add_contents(view, "inner-lines", SPAN_LINES);
    json_end(view->out);
    add_chosen(view, content_count);
    add_rows_note(view);
}
