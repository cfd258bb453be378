#include "clock.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include <telemetry/telemetry.h>

#if defined(__x86_64__)
#define COUNTER_SOURCE "tsc\n"
#elif defined(__aarch64__)
#define COUNTER_SOURCE "arch_sys_counter\n"
#else
#define COUNTER_SOURCE "\n"
#endif

#define NS_PER_SECOND UINT64_C(1000000000)
#define LONGEST_EXTRAPOLATION_NS 1000000
/* Extrapolating over this share of the measured interval shrinks the rate's error as much. */
#define EXTRAPOLATED_SHARE 16
#define SHORTEST_INTERVAL_NS 16000
/* Beyond this the rate is measured anew, to follow NTP, suspension and migration. */
#define LONGEST_INTERVAL_NS NS_PER_SECOND
/* A reading that took longer was interrupted, and its ticks and nanoseconds do not match. */
#define LONGEST_READING_TICKS 1024

static bool counter_is_trusted;

void clock_choose(void)
{
    char source[32] = "";
    int fd = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                  O_RDONLY | O_CLOEXEC);

    counter_is_trusted =
        fd >= 0 && read(fd, source, sizeof source - 1) > 0 && strcmp(source, COUNTER_SOURCE) == 0;
    if (fd >= 0)
        close(fd);
}

uint64_t clock_read(clockid_t id)
{
    struct timespec now = {0};

    clock_gettime(id, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t telem_now_ns(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

static void extrapolate_from(struct clock *clock, uint64_t real_ns)
{
    uint64_t interval_ns = real_ns - clock->first_ns;
    uint64_t interval_ticks = clock->anchor_ticks - clock->first_ticks;

    if (interval_ns > LONGEST_INTERVAL_NS || clock->anchor_ticks < clock->first_ticks) {
        clock->first_ticks = clock->anchor_ticks;
        clock->first_ns = real_ns;
        return;
    }
    if (interval_ns < SHORTEST_INTERVAL_NS || interval_ticks < EXTRAPOLATED_SHARE)
        return;

    uint64_t rate = (interval_ns << CLOCK_RATE_BITS) / interval_ticks;
    uint64_t valid_ns = interval_ns / EXTRAPOLATED_SHARE;
    uint64_t ahead_ns = clock->anchor_ns - real_ns;

    if (valid_ns > LONGEST_EXTRAPOLATION_NS)
        valid_ns = LONGEST_EXTRAPOLATION_NS;
    if (!rate || ahead_ns > valid_ns / 2)
        return;
    clock->valid_ticks = (valid_ns << CLOCK_RATE_BITS) / rate;
    /* A clock that is ahead may not step back, so it runs slow until the real one has caught up. */
    if (clock->valid_ticks)
        clock->rate = ((valid_ns - ahead_ns) << CLOCK_RATE_BITS) / clock->valid_ticks;
}

uint64_t clock_anchor(struct clock *clock)
{
    if (!counter_is_trusted)
        return clock_read(CLOCK_MONOTONIC);

    uint64_t latest_given_ns =
        clock->anchor_ns + (clock->valid_ticks * clock->rate >> CLOCK_RATE_BITS);
    uint64_t before = clock_ticks();
    uint64_t real_ns = clock_read(CLOCK_MONOTONIC);
    uint64_t reading_ticks = clock_ticks() - before;

    clock->anchor_ticks = before + reading_ticks / 2;
    clock->anchor_ns = real_ns > latest_given_ns ? real_ns : latest_given_ns;
    clock->valid_ticks = 0;
    if (reading_ticks <= LONGEST_READING_TICKS)
        extrapolate_from(clock, real_ns);
    return clock->anchor_ns;
}
