/* What the server knows of its target. */
#ifndef WEB_SITE_H
#define WEB_SITE_H

#include <pthread.h>

#include "model/dashboard/histories.h"
#include "model/dashboard/kept_sum.h"
#include "web/kept_rows.h"
#include "web/pause.h"
#include "web/ring_reading.h"
#include "web/short_names.h"

enum { SITE_COSTS_KEPT = 5 };

/*
 * Reading rings can take seconds, which a scrape must not wait. So they have a reader of their own.
 */
struct site {
    struct follower follower;
    struct histories histories;
    struct kept_sum sum;
    uint64_t linger_ns;
    uint64_t max_series;
    unsigned by; /* as in a scrape */
    struct short_names names;
    struct kept_rows rows;
    struct pause pause;
    uint64_t reading_costs_ns[SITE_COSTS_KEPT]; /* the processor time of the last few */
    uint64_t reading_count;
    uint64_t known_changes; /* the follower's, at the reading numbered next */
    uint64_t changed_at;
    telem_reader *rings;
    struct ring_readings readings;
    pthread_mutex_t figures_lock; /* for all but the rings and their readings */
    pthread_mutex_t rings_lock;
};

/* Reads the processes again, under the lock, with no events. Returns 0 or -errno. */
int site_read(struct site *site, unsigned take_flags);

/* Adds a period to the history. Returns when the next is due. */
uint64_t site_refresh(struct site *site);

/* Whether the member runs, or ended less than `linger_ns` ago. */
bool site_is_recent(const struct site *site, const struct member *member);

/* Closes its readers too. */
void site_free(struct site *site);

#endif
