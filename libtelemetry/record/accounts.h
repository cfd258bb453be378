/* Live and peak bytes by device and category, kept as gauges so that they depend on no ring. */
#ifndef RECORD_ACCOUNTS_H
#define RECORD_ACCOUNTS_H

#include <telemetry/records.h>

#include "process.h"

/* What an alloc or a free came to. */
struct memory_change {
    bool counted;
    telem_category category; /* of a counted free, as are the bytes: those of its alloc */
    uint64_t bytes;
    uint64_t live_bytes; /* afterwards; TELEM_UNKNOWN unless counted */
    uint64_t device_live_bytes;
};

/* `memory` must have a device, a storage id and a known category. */
struct memory_change accounts_alloc(struct process *process, const telem_memory *memory);
struct memory_change accounts_free(struct process *process, const telem_memory *memory);

/* NULL if there is no such category. */
const char *accounts_category_name(telem_category category);

#endif
