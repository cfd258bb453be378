/* What a range is recorded as: a span on a timer of its name or, past the caps, a labelled mark. */
#ifndef ADAPTERS_NVTX_TIMERS_H
#define ADAPTERS_NVTX_TIMERS_H

#include <telemetry/telemetry.h>

#include "common/names.h"

/* The zero handle if the range is to be a mark. */
telem_timer range_timer(const char *domain, const char *name);

/* "domain: name", within the library's limit; it may be put in `buffer`. */
const char *range_label(const char *domain, const char *name, char buffer[NAME_SIZE]);

#endif
