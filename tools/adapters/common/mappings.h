/*
 * Memory that both the host and a device's work can reach moves bytes with no call that an adapter
 * could count. Such a mapping is published by the counter that it hides bytes from, so that rules
 * on that counter are undecided while all other figures stay exact.
 */
#ifndef ADAPTERS_COMMON_MAPPINGS_H
#define ADAPTERS_COMMON_MAPPINGS_H

#include "common/work.h"

enum { HIDES_UPLOADS = 1 << TRANSFER_UPLOAD, HIDES_DOWNLOADS = 1 << TRANSFER_DOWNLOAD };

/* Starts zeroed. One thread at a time. */
struct mapping {
    unsigned hides;
    telem_gauge open[2]; /* by transfer */
};

/* From now on it may hide these too. */
void mapping_open(struct mapping *mapping, unsigned hides);

/* It hides nothing from now on. Of what it might have hidden, only `possible` can have happened. */
void mapping_close(struct mapping *mapping, unsigned possible);

/* For a mapping that turns out to have hidden these, and does no longer. */
void mapping_count_closed(unsigned hid);

#endif
