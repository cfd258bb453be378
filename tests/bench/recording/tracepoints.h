/* LTTng-UST events with what our records hold. Names are ids here too, which is their cheapest
 * form. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "recording/tracepoints.h"

#if !defined(BENCH_TRACEPOINTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define BENCH_TRACEPOINTS_H

#include <lttng/tracepoint.h>
#include <stdint.h>

/* clang-format off */
LTTNG_UST_TRACEPOINT_EVENT(bench, launch,
    LTTNG_UST_TP_ARGS(uint32_t, kernel, const uint64_t *, values, uint64_t, duration_ns),
    LTTNG_UST_TP_FIELDS(
        lttng_ust_field_integer(uint32_t, kernel, kernel)
        lttng_ust_field_array(uint64_t, values, values, 6)
        lttng_ust_field_integer(uint64_t, duration_ns, duration_ns)))

LTTNG_UST_TRACEPOINT_EVENT(bench, begin,
    LTTNG_UST_TP_ARGS(uint32_t, timer),
    LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(uint32_t, timer, timer)))

LTTNG_UST_TRACEPOINT_EVENT(bench, end,
    LTTNG_UST_TP_ARGS(uint32_t, timer),
    LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(uint32_t, timer, timer)))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
