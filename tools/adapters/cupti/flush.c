#include "cupti/flush.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "common/adapter.h"
#include "cupti/activity.h"
#include "cupti/buffers.h"
#include "cupti/pending.h"
#include "cupti/timebase.h"

enum { NS_PER_SECOND = 1000000000, MOST_CREDIT_NS = 250000000 };

/* How long a flush waits for another thread's. */
enum { SHORT_PATIENCE_NS = 100000000, LONG_PATIENCE_NS = NS_PER_SECOND };

/* A record may be ready only a little after the device is idle. */
enum { RETRIES = 8, RETRY_NS = 20000 };

static _Atomic bool is_enabled;

static pthread_mutex_t flushing = PTHREAD_MUTEX_INITIALIZER;
static _Atomic pthread_t flushing_thread; /* or 0 */

/* The time that waits for a part of the work may still spend on flushes; under pending_lock(). */
static uint64_t wait_percent;
static int64_t credit_ns;
static uint64_t credited_until_ns;

static struct timespec deadline_on(clockid_t clock, uint64_t duration_ns)
{
    struct timespec now;

    clock_gettime(clock, &now);

    uint64_t ns = (uint64_t)now.tv_nsec + duration_ns;

    return (struct timespec){now.tv_sec + (time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
}

struct timespec deadline_after(uint64_t duration_ns)
{
    return deadline_on(CLOCK_MONOTONIC, duration_ns);
}

void flush_init(void)
{
    wait_percent = adapter_setting("TELEM_CUDA_WAIT_PERCENT", 100, 5);
    credit_ns = MOST_CREDIT_NS;
    credited_until_ns = telem_now_ns();
}

void flush_enable(void)
{
    is_enabled = true;
}

bool flush_disable(void)
{
    return atomic_exchange(&is_enabled, false);
}

bool flush_runs_on_this_thread(void)
{
    /* Relaxed: only this thread can have stored its own id. */
    pthread_t thread = atomic_load_explicit(&flushing_thread, memory_order_relaxed);

    return thread && pthread_equal(thread, pthread_self());
}

static void flush_locked(enum flush flush)
{
    flushing_thread = pthread_self();
    timebase_follow();

    pending_lock();
    pending_begin_flush();
    pending_unlock();

    cupti.ActivityFlushAll(flush == FLUSH_LAST ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    buffers_count_dropped();

    pending_lock();
    pending_take_submissions();
    pending_end_flush(flush);
    pending_publish();
    pending_unlock();
    flushing_thread = 0;
}

/* Gives up after a while: inside a callback, CUPTI may hold what the other flush is waiting for. */
static bool try_to_flush(enum flush flush, uint64_t patience_ns)
{
    struct timespec until = deadline_on(CLOCK_REALTIME, patience_ns);
    bool enabled;

    if (pthread_mutex_timedlock(&flushing, &until) != 0)
        return false;
    enabled = is_enabled;
    if (enabled)
        flush_locked(flush);
    pthread_mutex_unlock(&flushing);
    return enabled;
}

void flush_finished_work(void)
{
    try_to_flush(FLUSH_PERIODIC, SHORT_PATIENCE_NS);
}

static void earn_credit(uint64_t now_ns)
{
    if (now_ns > credited_until_ns) {
        credit_ns += (int64_t)((now_ns - credited_until_ns) * wait_percent / 100);
        credited_until_ns = now_ns;
    }
    if (credit_ns > MOST_CREDIT_NS)
        credit_ns = MOST_CREDIT_NS;
}

/* This and the next three need pending_lock(), which this one gives up meanwhile. */
static bool flush_at_wait(uint64_t pause_ns, uint64_t patience_ns)
{
    pending_publish();
    pending_unlock();
    if (pause_ns)
        nanosleep(&(struct timespec){.tv_nsec = (long)pause_ns}, NULL);

    bool flushed = try_to_flush(FLUSH_AT_WAIT, patience_ns);

    pending_lock();
    pending_take_submissions();
    return flushed;
}

/* Work that still runs holds back its whole buffer. */
static bool can_succeed(void)
{
    /* Allocations, and kernels that the driver itself launches, have records and no submission. */
    bool has_records = pending_has_awaited() || buffers_are_out(0, UINT64_MAX);

    return has_records && !pending_has_unfinished();
}

static void flush_for_part(void)
{
    if (!can_succeed())
        return;

    uint64_t start_ns = telem_now_ns();

    earn_credit(start_ns);
    if (wait_percent == 0 || (wait_percent < 100 && credit_ns <= 0))
        return;
    flush_at_wait(0, SHORT_PATIENCE_NS);
    credit_ns -= (int64_t)(telem_now_ns() - start_ns);
}

static void flush_for_device(int retries)
{
    /* What seems unfinished is on another device, or another thread's, and may well have ended. */
    if (!pending_has_awaited() && !can_succeed())
        return;

    bool flushed = flush_at_wait(0, LONG_PATIENCE_NS);

    for (int done = 0; flushed && done < retries; done++) {
        if (!pending_has_awaited() || pending_has_unfinished())
            break;
        flushed = flush_at_wait(RETRY_NS, LONG_PATIENCE_NS);
    }
}

void flush_after_wait(enum wait wait, const struct cover *cover)
{
    /* Under pending_lock(): what the last wait for a device did not get, retries will not bring. */
    static bool retries_were_futile;

    pending_lock();
    pending_take_submissions();
    pending_note_wait(cover);
    if (wait == WAIT_PART) {
        flush_for_part();
    } else if (wait == WAIT_DEVICE) {
        flush_for_device(retries_were_futile ? 0 : RETRIES);
        retries_were_futile = pending_has_awaited() && !pending_has_unfinished();
    }
    pending_report_late();
    pending_publish();
    pending_unlock();
}

static void flush_unfinished_work_too(void)
{
    activity_expect_unfinished();
    flush_locked(FLUSH_LAST);
}

void flush_and_stop_records(void)
{
    pthread_mutex_lock(&flushing);
    activity_disable();
    flush_unfinished_work_too();
    pthread_mutex_unlock(&flushing);
}

void flush_at_exit(void)
{
    pthread_mutex_lock(&flushing);
    if (is_enabled)
        flush_unfinished_work_too();
    pthread_mutex_unlock(&flushing);
}
