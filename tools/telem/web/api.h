/* The bodies of the /api/ paths, as docs/dashboards.md describes them. */
#ifndef WEB_API_H
#define WEB_API_H

#include "model/dashboard/rows.h"
#include "report/span_tree.h"
#include "web/api_values.h"
#include "web/request.h"

/* Each fills the request's body and returns 0, or fills its error and returns -errno. */
int api_processes(struct request *request);
int api_view(struct request *request);
int api_timeline(struct request *request);

/* Of a table, unless the page asks for more. */
enum { API_MOST_ROWS = 100 };

/* What the parts of /api/view are made of. */
struct page_view {
    const struct request *request;
    struct text *out;
    struct board board;
    struct rows metrics[SECTION_KERNELS + 1]; /* of whole lives, by falling time */
    const telem_snapshot *with_rows;          /* the board's figures, or older ones */
    uint64_t rows_age_ns;
    struct span_tree tree;
    const struct row *chosen;          /* the open metric, or the open span's timer; or NULL */
    const struct span_node *open_span; /* or NULL */
};

/* The row of a metric of the board's figures; NULL if it has none. */
static inline const struct row *page_view_row(const struct page_view *view,
                                              const telem_metric *metric)
{
    return metric ? rows_find(&view->metrics[metric->kind], period_key(metric)) : NULL;
}

void api_status(const struct page_view *view);
void api_tiles(const struct page_view *view);
void api_charts(const struct page_view *view);
void api_tables(const struct page_view *view);

#endif
