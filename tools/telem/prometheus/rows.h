/* The families of ops and, on request, of rows by span and by shape. */
#ifndef PROMETHEUS_ROWS_H
#define PROMETHEUS_ROWS_H

#include "base/text.h"
#include "prometheus/plan.h"

/* They get what the metrics have left of the cap. `labels` is as for prometheus_add_own(). */
void prometheus_add_rows(struct text *out, const struct prometheus_scrape *scrape,
                         struct prometheus_plan *plan, const struct text *labels);

#endif
