/* The families that the rules of alerts.yml go by: where each running process stands. */
#ifndef PROMETHEUS_STALLS_H
#define PROMETHEUS_STALLS_H

#include "base/text.h"
#include "prometheus/scrape.h"

/* `labels` are those of each snapshot's process. */
void prometheus_add_stalls(struct text *out, const struct prometheus_scrape *scrape,
                           const struct text *labels);

#endif
