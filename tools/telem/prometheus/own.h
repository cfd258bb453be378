/* The families about the processes themselves and about the exporter. */
#ifndef PROMETHEUS_OWN_H
#define PROMETHEUS_OWN_H

#include "base/text.h"
#include "prometheus/plan.h"

/* `labels` has each snapshot's, from the opening brace on. */
void prometheus_add_own(struct text *out, const struct prometheus_scrape *scrape,
                        const struct prometheus_plan *plan, const struct text *labels);

#endif
