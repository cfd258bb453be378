#include "cupti/timebase.h"

#include "cupti/library.h"
#include "cupti/pending.h"

enum { TOLERANCE_NS = 20000, TRIES = 3, RATE_BASE_NS = 50000000, MOST_ERROR_NS = 1000000000 };

struct clock_pair {
    uint64_t cupti;
    uint64_t host_ns;
    uint64_t error_ns;
};

/* Under pending_lock(). */
static struct clock_pair anchor;
static struct clock_pair replaced_at; /* zero while CUPTI has its own clock */
static double ns_per_tick = 1;

static struct clock_pair read_clocks(void)
{
    struct clock_pair best = {.error_ns = UINT64_MAX};

    for (int try = 0; try < TRIES && best.error_ns > TOLERANCE_NS / 20; try++) {
        uint64_t before_ns = telem_now_ns();
        uint64_t time = 0;
        CUptiResult result = cupti.GetTimestamp(&time);
        uint64_t error_ns = (telem_now_ns() - before_ns) / 2;

        if (result == CUPTI_SUCCESS && error_ns < best.error_ns)
            best = (struct clock_pair){time, before_ns + error_ns, error_ns};
    }
    return best;
}

static uint64_t scaled(uint64_t ticks)
{
    if (!replaced_at.cupti)
        return ticks;

    /* A time before the anchor is a negative number of ticks. */
    double ns = (double)(int64_t)ticks * ns_per_tick;

    return (uint64_t)(int64_t)ns;
}

uint64_t timebase_on_host(uint64_t time)
{
    return anchor.host_ns + scaled(time - anchor.cupti);
}

static void follow(struct clock_pair now)
{
    int64_t allowed_ns = TOLERANCE_NS + (int64_t)now.error_ns;
    int64_t drift_ns = (int64_t)(timebase_on_host(now.cupti) - now.host_ns);

    if (drift_ns >= -allowed_ns && drift_ns <= allowed_ns)
        return;
    if (replaced_at.cupti && now.host_ns - replaced_at.host_ns > RATE_BASE_NS) {
        ns_per_tick = (double)(now.host_ns - replaced_at.host_ns) /
                      (double)(int64_t)(now.cupti - replaced_at.cupti);
        /* No clock ticks like that: cuptiFinalize() has brought CUPTI's own back. */
        if (!(ns_per_tick > 1e-2 && ns_per_tick < 1e6))
            replaced_at = (struct clock_pair){0};
    }
    anchor = now;
}

void timebase_follow(void)
{
    struct clock_pair now = read_clocks();

    if (!now.cupti)
        return;
    pending_lock();
    follow(now);
    pending_unlock();
}

void timebase_replaced(void)
{
    struct clock_pair now = read_clocks();

    pending_lock();
    replaced_at = now;
    pending_unlock();
}

bool timebase_place(struct work *work, uint64_t start, uint64_t end, uint64_t now_ns)
{
    struct launch_times times = {.host_enqueued_ns = work->origin.time_ns,
                                 .device_start_ns = timebase_on_host(start),
                                 .device_end_ns = timebase_on_host(start) + scaled(end - start),
                                 .host_completed_ns = now_ns};

    work->start_ns = work->origin.time_ns ? work->origin.time_ns : TELEM_UNKNOWN;
    work->duration_ns = TELEM_UNKNOWN;
    /* CUPTI leaves zeros where it could not take a time, or not yet. */
    if (start == 0 || end < start || !work->device)
        return false;
    /* A record that is not on the guest's clock would get a duration in the wrong unit. */
    if (replaced_at.cupti && (times.device_end_ns > now_ns + MOST_ERROR_NS ||
                              times.device_start_ns + MOST_ERROR_NS < work->origin.time_ns))
        return false;
    /* CUPTI's own mapping of the GPU's clock drifts, which cause and effect then correct. */
    work->device->clock.known = true;
    work_set_times(work, &times);
    return true;
}
