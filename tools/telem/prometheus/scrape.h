/* What a scrape is made of. */
#ifndef PROMETHEUS_SCRAPE_H
#define PROMETHEUS_SCRAPE_H

#include <telemetry/reader.h>

struct prometheus_scrape {
    const telem_snapshot *const *snapshots; /* each the whole life of one process or past */
    size_t snapshot_count;
    uint64_t max_series; /* earlier snapshots are served first */
    uint64_t skipped_files;
    uint64_t dropped_processes;
    unsigned by; /* bits of BY_CHOICES: rows by span or shape, and the label `rank` */
};

#endif
