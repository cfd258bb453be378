/* The Prometheus text format, version 0.0.4. docs/prometheus.md specifies names and labels. */
#ifndef PROMETHEUS_PROMETHEUS_H
#define PROMETHEUS_PROMETHEUS_H

#include "base/text.h"
#include "model/figures.h"
#include "prometheus/scrape.h"

#define PROMETHEUS_DEFAULT_MAX_SERIES 100000

/* For option_choices(), and then prometheus_choices(). */
#define PROMETHEUS_BY_OPTION                                                                       \
    "by", 0, "span|shape|rank",                                                                    \
        "add each metric's rows by span or by shape to a scrape, or the label rank; may be "       \
        "repeated"

/* Bits of BY_CHOICES, for those of that option. It has no sites: each edit would make new series.
 */
static inline unsigned prometheus_choices(unsigned bits)
{
    unsigned third = 1U << TELEM_BY_SITE;

    return bits & third ? (bits & ~third) | BY_RANK : bits;
}

void prometheus_add_scrape(struct text *out, const struct prometheus_scrape *scrape);

/*
 * Adds a scrape of the reader's processes: with `glob_count` above 0, only the metrics
 * that match. Returns 0, or -errno with `error` filled.
 */
int prometheus_add_reader(struct text *out, telem_reader *reader, const char *const *globs,
                          size_t glob_count, unsigned by, telem_error *error);

#endif
