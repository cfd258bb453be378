/*
 * CLOCK_MONOTONIC at the price of the cycle counter. Each thread extrapolates from its last reading
 * of the real clock for at most a millisecond, so nothing is calibrated at start-up, no drift
 * builds up, and records hold plain nanoseconds.
 */
#ifndef RECORD_CLOCK_H
#define RECORD_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "shm/order.h"

#define CLOCK_RATE_BITS 32

struct clock {
    uint64_t anchor_ticks;
    uint64_t anchor_ns;
    uint64_t valid_ticks; /* how far past the anchor extrapolation may go */
    uint64_t rate;        /* nanoseconds a tick, with CLOCK_RATE_BITS of fraction */
    uint64_t first_ticks; /* the earlier reading that the rate is measured from */
    uint64_t first_ns;
};

static inline uint64_t clock_ticks(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;

    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
    return 0;
#endif
}

/* False if the clock needs a new anchor, or uses no cycle counter. */
static inline bool clock_try(const struct clock *clock, uint64_t *now_ns)
{
    uint64_t ticks = clock_ticks() - clock->anchor_ticks;

    if (unlikely(ticks >= clock->valid_ticks))
        return false;
    *now_ns = clock->anchor_ns + (ticks * clock->rate >> CLOCK_RATE_BITS);
    return true;
}

uint64_t clock_anchor(struct clock *clock);

/* Never less than an earlier result for this clock. */
static inline uint64_t clock_now(struct clock *clock)
{
    uint64_t now_ns;

    return clock->valid_ticks && clock_try(clock, &now_ns) ? now_ns : clock_anchor(clock);
}

static inline uint64_t clock_since(uint64_t start_ns, uint64_t now_ns)
{
    return now_ns > start_ns ? now_ns - start_ns : 0;
}

/* Trusts the cycle counter only if the kernel does. Call it before any thread has a clock. */
void clock_choose(void);

uint64_t clock_read(clockid_t id);

#endif
