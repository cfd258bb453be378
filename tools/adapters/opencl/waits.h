/* The calls in which the host waits: for a device, or for a build. */
#ifndef ADAPTERS_OPENCL_WAITS_H
#define ADAPTERS_OPENCL_WAITS_H

#include <telemetry/telemetry.h>

#include "opencl/layer.h"

/* Opens a span on `sync` if the call blocks. */
telem_span wait_begin(cl_bool blocking);

/* Returns whether the call succeeded. */
bool wait_end(telem_span *span, cl_int status);

#endif
