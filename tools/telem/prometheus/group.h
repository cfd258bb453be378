/* The label by which the alert rules find the processes of one job, on all its hosts. */
#ifndef PROMETHEUS_GROUP_H
#define PROMETHEUS_GROUP_H

#include "base/text.h"
#include "prometheus/scrape.h"

/* Adds `,group="..."` for one of the scrape's processes. */
void prometheus_add_group(struct text *labels, const struct prometheus_scrape *scrape,
                          const telem_process *process);

#endif
