/*
 * Stands in for clock_anchor(), which is due once a millisecond but would be at every call under
 * valgrind, and so would hide the hot paths. This anchor never expires.
 */
#include "libtelemetry/record/clock.h"

uint64_t __wrap_clock_anchor(struct clock *clock);

uint64_t __wrap_clock_anchor(struct clock *clock)
{
    clock->anchor_ticks = clock_ticks();
    clock->anchor_ns = clock_read(CLOCK_MONOTONIC);
    clock->rate = (UINT64_C(1) << CLOCK_RATE_BITS) / 256;
    clock->valid_ticks = UINT64_MAX;
    return clock->anchor_ns;
}
