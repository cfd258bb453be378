/* How long devices were busy: the union of their intervals, clock by clock. */
#ifndef REPORT_BUSY_H
#define REPORT_BUSY_H

#include <telemetry/reader.h>

#include "base/keyed.h"
#include "base/list.h"

struct busy_device {
    const telem_process *process;
    const char *device;
    const char *source; /* "intervals", or "launches" with copies, which are on the host's clock */
    const char *clock;
    uint64_t count;
    uint64_t busy_ns;
    uint64_t extent_ns; /* from the first start to the last end */
    double share;       /* of that extent; NaN if it is 0 */
    struct busy_interval *intervals;
    size_t capacity;
};

/* All zero is empty. */
struct busy {
    struct list all; /* of struct busy_device */
    size_t united;   /* how many of them are of earlier processes */
    struct keyed devices;
    struct keyed names;
};

/* Takes any record. Its process must outlive `busy`. */
void busy_add(struct busy *busy, const telem_record *record);

/* Call it after each process's last record. */
void busy_end_process(struct busy *busy);
void busy_free(struct busy *busy);

#endif
