#include "top/tables.h"

#include <stdlib.h>

#include "base/memory.h"
#include "text/board_columns.h"
#include "text/table.h"

enum { WIDE = 110, MOST_COLUMNS = 12 };

bool top_is_wide(const struct style *style)
{
    return style->width == 0 || style->width >= WIDE;
}

static unsigned view_of(const struct style *style)
{
    return top_is_wide(style) ? BOARD_WIDE : BOARD_NARROW;
}

void top_process_table(struct text *out, const struct style *style, const struct rows *rows,
                       struct slice slice, unsigned views)
{
    struct table table =
        table_of(&board_columns[SECTION_PROCESSES], view_of(style) | BOARD_JOBS | views);
    struct column columns[MOST_COLUMNS];
    struct text title = {0};
    size_t first = slice.first ? slice.first : 1;
    size_t end = slice.first + slice.count;
    size_t name = 0;

    table.columns = memcpy(columns, table.columns, table.column_count * sizeof(*columns));
    while (columns[name].kind != COLUMN_NAME)
        name++;
    if (end > first && end - first < rows->count) {
        text_format(&title, "PROCESS %zu-%zu of %zu", first, end - 1, rows->count);
        columns[name].heading = text_string(&title);
    }
    if (table.view & BOARD_NARROW && rows->count && rows->items->process.rank != TELEM_UNKNOWN)
        table.view = BOARD_NARROW | views;
    for (size_t i = 0; slice.first == 0 && i < table.column_count; i++)
        table_add(&table, i == name ? "all, summed" : NULL);
    for (size_t position = first; position < end; position++)
        table_add_row(&table, &rows->items[position - 1]);
    table_print(out, &table, style);
    table_free(&table);
    text_free(&title);
}

size_t top_title_width(const struct style *style, const struct rows *sections, size_t count)
{
    size_t taken = view_of(style) == BOARD_WIDE ? 82 : 55;
    size_t room = style->width == 0 ? 60 : style->width > taken ? style->width - taken : 0;
    size_t width = 22;

    for (const struct rows *rows = sections; rows < sections + count; rows++)
        for (size_t i = 0; i < rows->count; i++)
            width = strlen(rows->items[i].title) > width ? strlen(rows->items[i].title) : width;
    room = room < 60 ? room : 60;
    return width < room ? width : room;
}

void top_table(struct text *out, const struct style *style, enum section section,
               const struct rows *rows, struct slice slice, size_t width)
{
    struct table table = table_of(&board_columns[section], view_of(style));
    const char **peers = memory_zeroed(rows->count + 1, sizeof(*peers));
    struct text title = {0};

    text_add(&title, board_columns[section].title);
    if (section == SECTION_LAUNCHES)
        text_format(&title, ", latest %zu-%zu", slice.first + 1, slice.first + slice.count);
    else if (slice.count < rows->count)
        text_format(&title, " %zu-%zu of %zu", slice.first + 1, slice.first + slice.count,
                    rows->count);
    text_pad(&title, width > title.length ? width - title.length : 0);
    table.heading = text_string(&title);
    for (size_t i = slice.first; i < slice.first + slice.count; i++)
        table_add_row(&table, &rows->items[i]);
    /* A name keeps its spelling as the table scrolls, and differs from those out of view. */
    for (size_t i = 0; section <= SECTION_LAUNCHES && i < rows->count; i++)
        peers[table.peer_count++] = rows->items[i].title;
    table.peers = peers;
    table_print(out, &table, style);
    free(peers);
    table_free(&table);
    text_free(&title);
}
