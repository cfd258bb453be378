/* The columns of a report, from which its tables, its JSON and its help come. */
#ifndef REPORT_COLUMNS_H
#define REPORT_COLUMNS_H

#include "report/report.h"
#include "report/span_contents.h"
#include "text/metric_columns.h"

/* Beside VIEW_PROCESS. */
enum report_view {
    VIEW_PLACE = 2, /* a storage's device */
    VIEW_SPAN = 4,  /* what only a span has, and not the work outside any */
    VIEW_OP = 8,
    VIEW_KERNEL = 16,
    VIEW_CATEGORY = 32,
    VIEW_BOARD = 64, /* what top and the page add */
};

extern const struct columns span_columns;    /* struct span_node */
extern const struct columns shape_columns;   /* struct shape_total */
extern const struct columns memory_columns;  /* struct memory_use */
extern const struct columns storage_columns; /* struct storage */
extern const struct columns busy_columns;    /* struct busy_device */
extern const struct columns partial_columns; /* struct report_partial */

/* Of struct span_part. */
extern const struct columns span_content_columns[SPAN_CONTENTS];

/* Appends "step > forward", as users' raw bytes. */
void span_path(struct text *out, const struct span_node *node);

/* Its name, or a word for a mark that has none. */
const char *span_title(const struct span_node *node);

/* The names from the outermost span to `node`, which may be NULL. */
void span_path_json(struct text *out, const char *key, const struct span_node *node);

extern const struct columns open_site_columns;

#endif
