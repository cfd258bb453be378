/* A device's work, from where it was submitted to its record. */
#ifndef ADAPTERS_COMMON_WORK_H
#define ADAPTERS_COMMON_WORK_H

#include <telemetry/telemetry.h>

#include "common/busy.h"
#include "common/clock.h"

struct adapter_device {
    struct adapter_device *older;
    uint32_t number;
    telem_gauge in_flight; /* add 1 when a launch is submitted, and -1 once it is recorded */
    telem_counter busy_ns;
    struct device_clock clock;
    struct busy busy;
};

/* Valid for good; NULL without memory. Takes process_lock() for a new number only. */
struct adapter_device *adapter_device(uint32_t number);

/* Where and when work was submitted. */
struct origin {
    uint64_t span;
    uint64_t path;
    uint64_t time_ns;
    uint32_t tid;
};

/* The calling thread's, now. */
struct origin origin_here(void);

/* For work that may move bytes: its path has the site too, which a launch need not pay for. */
struct origin origin_with_site(void);

/* For work whose submission was not seen. */
extern const struct origin origin_unknown;

struct work {
    struct origin origin;
    struct adapter_device *device; /* or NULL */
    uint64_t stream;               /* or TELEM_UNKNOWN */
    uint64_t start_ns;             /* on the host's clock, or TELEM_UNKNOWN */
    uint64_t duration_ns;          /* or TELEM_UNKNOWN */
    uint64_t shift_ns;             /* `start_ns` less the start on the device's clock, or 0 */
};

/* Fills in the times, through the device's clock. One thread at a time for a device. */
void work_set_times(struct work *work, const struct launch_times *times);

enum transfer { TRANSFER_UPLOAD, TRANSFER_DOWNLOAD, TRANSFER_COPY, TRANSFER_FILL };

/* Adds to the transfer's byte counter, where `path` says. A fill has none. Any thread. */
void work_count_bytes(enum transfer transfer, uint64_t bytes, uint64_t path);

/*
 * These three add to the device's busy time. One thread at a time for a device, as for its clock.
 */
void work_record_launch(const struct work *work, telem_kernel kernel, const uint64_t *values,
                        size_t value_count);
/* Puts it on the timeline, and counts no bytes. */
void work_record_transfer(const struct work *work, enum transfer transfer, uint64_t bytes);
/* For work that has no record, such as a draw. */
void work_record_busy(const struct work *work);

#endif
