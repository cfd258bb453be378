/* The columns of top and of the page. A row is a struct row, and a column's key names its sort. */
#ifndef TEXT_BOARD_COLUMNS_H
#define TEXT_BOARD_COLUMNS_H

#include "model/dashboard/rows.h"
#include "text/columns.h"

/* Views. Headings are padded to their figures' usual width, so that a terminal's columns hold
 * still. */
enum {
    BOARD_NARROW = 1,
    BOARD_WIDE = 2,
    BOARD_JOBS = 4,
    BOARD_PAGE = 8,
    BOARD_KERNEL_PAGE = 16,
    BOARD_HOSTS = 32
};

/* BOARD_HOSTS if the processes are of several. */
unsigned board_views(const struct board *board);

extern const struct columns board_columns[SECTION_COUNT];

/* Appends when the member last recorded anything, as nearly as is known: "12 s ago". */
void board_activity(struct text *out, const struct member *member, uint64_t now_ns);

#endif
