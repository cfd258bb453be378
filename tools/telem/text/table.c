#include "text/table.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/unicode.h"
#include "text/escape.h"
#include "text/names.h"

/* One long name must not push every row's figures out of sight, even in a file. */
enum { GAP = 2, NARROWEST_NAME = 16, NARROWEST_WORDS = 10, WIDEST_NAME = 100 };

struct table_cell {
    size_t offset; /* in the table's strings */
    enum colour colour;
};

void table_format(struct table *table, const char *format, ...)
{
    va_list values;

    table->cells = memory_reserve(table->cells, &table->cell_capacity, table->cell_count + 1,
                                  sizeof(*table->cells));
    table->cells[table->cell_count++] = (struct table_cell){table->strings.length, COLOUR_NONE};
    va_start(values, format);
    text_vformat(&table->strings, format, values);
    va_end(values);
    text_add_char(&table->strings, '\0');
}

void table_add(struct table *table, const char *raw)
{
    table_format(table, "%s", raw ? raw : "");
}

void table_colour(struct table *table, enum colour colour)
{
    table->cells[table->cell_count - 1].colour = colour;
}

void table_add_row(struct table *table, const void *row)
{
    struct cell cell = {0};

    for (size_t i = 0; i < table->column_count; i++) {
        text_clear(&cell.text);
        cell.colour = COLOUR_NONE;
        if (table->columns[i].heading && column_in_view(&table->columns[i], table->view))
            column_cell(&cell, &table->columns[i], row);
        table_add(table, text_string(&cell.text));
        table_colour(table, cell.colour);
    }
    text_free(&cell.text);
}

void table_add_note(struct table *table, const char *raw)
{
    for (size_t i = 0; i < table->column_count; i++) {
        table_add(table, i ? NULL : raw);
        table_colour(table, COLOUR_DIM);
    }
}

static const char *heading_of(const struct table *table, size_t column)
{
    const char *heading =
        table->heading && !column ? table->heading : table->columns[column].heading;

    return heading ? heading : "";
}

static const char *cell_text(const struct table *table, size_t index)
{
    return table->strings.data + table->cells[index].offset;
}

static size_t row_count(const struct table *table)
{
    return table->cell_count / table->column_count;
}

static void free_texts(struct text *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        text_free(&texts[i]);
    free(texts);
}

/* The column's cells and then `peer_count` peers, escaped and in at most `limit` columns each. */
static struct text *shorten_column(const struct table *table, size_t column, size_t peer_count,
                                   size_t limit)
{
    size_t rows = row_count(table);
    size_t count = rows + peer_count;
    struct text *escaped = memory_zeroed(count, sizeof *escaped);
    struct text *shortened = memory_zeroed(count, sizeof *shortened);
    const char **whole = memory_zeroed(count, sizeof *whole);

    for (size_t i = 0; i < rows; i++)
        escape_terminal(&escaped[i], cell_text(table, i * table->column_count + column));
    for (size_t i = 0; i < peer_count; i++)
        escape_terminal(&escaped[rows + i], table->peers[i]);
    for (size_t i = 0; i < count; i++)
        whole[i] = text_string(&escaped[i]);
    names_shorten(shortened, whole, count, limit);
    free(whole);
    free_texts(escaped, count);
    return shortened;
}

/*
 * Fills the column's part of `shown`, the heading first, with what a terminal gets of each cell in
 * at most `limit` columns. Returns the width of the widest, or 0 if the cells are all empty.
 */
static size_t show_column(struct text *shown, const struct table *table, size_t column,
                          size_t limit)
{
    size_t rows = row_count(table);
    size_t peer_count = column == 0 && limit != SIZE_MAX ? table->peer_count : 0;
    struct text *shortened = shorten_column(table, column, peer_count, limit);
    size_t widest = 0;

    for (size_t i = 0; i < rows; i++) {
        struct text *cell = &shown[(i + 1) * table->column_count + column];

        text_free(cell);
        *cell = shortened[i];
        shortened[i] = (struct text){0};
        widest = MAX(widest, unicode_width(text_string(cell)));
    }
    free_texts(shortened, rows + peer_count);
    text_clear(&shown[column]);
    name_shorten(&shown[column], heading_of(table, column), limit);
    if (widest == 0)
        return 0;
    return MAX(widest, unicode_width(text_string(&shown[column])));
}

/* How readily a column gives up room; 0 if it has none to give. Words lose nothing by it. */
static size_t readiness(enum column_kind kind, size_t width)
{
    if (kind == COLUMN_WORDS)
        return width > NARROWEST_WORDS ? 3 * width / 2 : 0;
    return kind == COLUMN_NAME && width > NARROWEST_NAME ? width : 0;
}

/* Takes one column's worth from the widest names and words until the table fits. */
static void fit_widths(const struct table *table, size_t *widths, size_t available)
{
    const struct column *columns = table->columns;
    size_t total = 0;

    for (size_t i = 0; i < table->column_count; i++)
        total += widths[i] ? widths[i] + GAP : 0;
    for (; total > available + GAP; total--) {
        size_t best = 0;

        for (size_t i = 1; i < table->column_count; i++)
            if (readiness(columns[i].kind, widths[i]) > readiness(columns[best].kind, widths[best]))
                best = i;
        if (!readiness(columns[best].kind, widths[best]))
            return;
        widths[best]--;
    }
}

/* Prints what fits of a row's `cells`, by whole words if one does. Returns whether any has more. */
static bool print_line(struct text *out, const struct table *table, const struct style *style,
                       const size_t *widths, struct text *cells, const struct table_cell *row)
{
    size_t owed = 0; /* spaces, written only if something follows them */
    bool more = false;

    for (size_t column = 0; column < table->column_count; column++) {
        const char *words = text_string(&cells[column]);
        size_t length = unicode_prefix(words, widths[column]);
        const char *space = words[length] ? memrchr(words, ' ', length + 1) : NULL;
        bool right = table->columns[column].kind >= COLUMN_RIGHT;

        if (widths[column] == 0)
            continue;
        length = space ? (size_t)(space - words) : length;

        size_t slack = widths[column] - (unicode_width(words) - unicode_width(words + length));
        if (right)
            owed += slack;
        if (length) {
            text_pad(out, owed);
            owed = 0;
            style_add(out, style, row ? row[column].colour : COLOUR_BOLD, "%.*s", (int)length,
                      words);
        }
        owed += right ? GAP : slack + GAP;
        words += length + (space != NULL);
        more = more || *words;
        if (cells[column].data)
            memmove(cells[column].data, words, strlen(words) + 1);
    }
    text_add_char(out, '\n');
    return more;
}

/* Fills `shown`, and returns the width of each column. */
static size_t *lay_out(struct text *shown, const struct table *table, const struct style *style)
{
    size_t *wanted = memory_zeroed(table->column_count, sizeof *wanted);
    size_t *given = memory_zeroed(table->column_count, sizeof *given);

    for (size_t i = 0; i < table->column_count; i++) {
        bool may_shorten = table->columns[i].kind == COLUMN_NAME && !style->whole_names;

        wanted[i] = show_column(shown, table, i, may_shorten ? WIDEST_NAME : SIZE_MAX);
        given[i] = wanted[i];
    }
    if (style->width && !style->whole_names)
        fit_widths(table, given, style->width);
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].kind == COLUMN_NAME && given[i] < wanted[i])
            show_column(shown, table, i, given[i]);
    free(wanted);
    return given;
}

void table_print(struct text *out, const struct table *table, const struct style *style)
{
    if (table->cell_count == 0)
        return;

    size_t step = table->column_count;
    struct text *shown = memory_zeroed(step + table->cell_count, sizeof(*shown));
    size_t *widths = lay_out(shown, table, style);

    while (print_line(out, table, style, widths, shown, NULL))
        continue;
    for (size_t first = 0; first < table->cell_count; first += step)
        while (print_line(out, table, style, widths, &shown[step + first], &table->cells[first]))
            continue;
    free_texts(shown, step + table->cell_count);
    free(widths);
}

enum markdown_line { LINE_OF_HEADINGS, LINE_OF_ALIGNMENTS, LINE_OF_CELLS };

static void print_markdown_line(struct text *out, const struct table *table,
                                enum markdown_line line, size_t row)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (!table->columns[i].heading || !column_in_view(&table->columns[i], table->view))
            continue;
        text_add(out, "| ");
        if (line == LINE_OF_HEADINGS)
            text_add(out, heading_of(table, i));
        else if (line == LINE_OF_ALIGNMENTS)
            text_add(out, table->columns[i].kind >= COLUMN_RIGHT ? "---:" : "---");
        else
            escape_markdown(out, cell_text(table, row * table->column_count + i));
        text_add(out, " ");
    }
    text_add(out, "|\n");
}

void table_print_markdown(struct text *out, const struct table *table)
{
    if (table->cell_count == 0)
        return;
    print_markdown_line(out, table, LINE_OF_HEADINGS, 0);
    print_markdown_line(out, table, LINE_OF_ALIGNMENTS, 0);
    for (size_t row = 0; row < row_count(table); row++)
        print_markdown_line(out, table, LINE_OF_CELLS, row);
}

void table_finish(struct text *out, struct table *table, const struct style *style)
{
    if (table->cell_count > 0)
        text_add_char(out, '\n');
    table_print(out, table, style);
    table_free(table);
}

void table_free(struct table *table)
{
    free(table->cells);
    text_free(&table->strings);
    table->cells = NULL;
    table->cell_count = table->cell_capacity = 0;
}
