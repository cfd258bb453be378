/* The tables of a frame. Each shows `count` rows from `first` on, under one line of headings. */
#ifndef TOP_TABLES_H
#define TOP_TABLES_H

#include "model/dashboard/rows.h"
#include "text/style.h"

struct slice {
    size_t first;
    size_t count;
};

/* Whether there is room for all columns. */
bool top_is_wide(const struct style *style);

/* The rows are positions, as in view_position(). `views` are from board_views(). */
void top_process_table(struct text *out, const struct style *style, const struct rows *rows,
                       struct slice slice, unsigned views);

/* The first column is at least `width` wide, so that one table lines up with the next. */
void top_table(struct text *out, const struct style *style, enum section section,
               const struct rows *rows, struct slice slice, size_t width);

/* As wide as the longest title of the sections, if the figures leave that much. */
size_t top_title_width(const struct style *style, const struct rows *sections, size_t count);

#endif
