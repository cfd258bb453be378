/*
 * What passes between the producer and the adapter `python`.
 *
 * Every Python under `telem run` loads that adapter, also one that never records, so it links no
 * library of ours. It exports `telem_site_finder_v1` instead, to which the producer refers weakly.
 */
#ifndef PLUMBING_SITE_FINDER_H
#define PLUMBING_SITE_FINDER_H

#include <telemetry/telemetry.h>

enum { MOST_SITES = 16383 };

/* The producer's calls, for the adapter. */
struct failure_recorder {
    /* Whether this process, or one that it was forked from, has made a segment. */
    bool (*has_recorded)(void);
    telem_context (*context)(void);
    /* `site` may be 0, and `path` is as of telem_span_path(). Only the first call counts. */
    void (*record)(const char *exception, uint32_t site, uint64_t path);
};

/* A site is a small number, or 0 if it is unknown. It holds for good, also in a fork. */
struct site_finder {
    /* The calling thread's site. It takes no lock, and only allocates for one that is new. */
    uint32_t (*find)(void);
    /* "train.py:41", or NULL for a number that find() has not given. */
    const char *(*name)(uint32_t site);
    /* Each copy of the producer calls this as it is loaded. */
    void (*attach)(const struct failure_recorder *recorder);
};

#endif
