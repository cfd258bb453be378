#include "cupti/collector.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/adapter.h"
#include "cupti/flush.h"
#include "cupti/guest.h"
#include "cupti/objects.h"

enum { PERIOD_NS = 100000000 };

static pthread_t collector;
static bool has_collector;
static pthread_mutex_t stopping = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t stop_asked;
static bool must_stop;
static pid_t collecting_process;

/* False once the collector must stop. */
static bool await_next_period(void)
{
    struct timespec until = deadline_after(PERIOD_NS);
    bool goes_on;

    pthread_mutex_lock(&stopping);
    if (!must_stop)
        pthread_cond_timedwait(&stop_asked, &stopping, &until);
    goes_on = !must_stop;
    pthread_mutex_unlock(&stopping);
    return goes_on;
}

/* Its client may take the driver's callbacks, and then not even a loss would show. */
static void look_for_second_cupti(void)
{
    if (objects_have_second_cupti())
        telem_gauge_set(adapter_incomplete("second_cupti"), 1);
}

/* CUPTI's own periodic flush returns full buffers only, which a quiet program never fills. */
static void *collect(void *unused)
{
    pthread_setname_np(pthread_self(), "telem-cupti");
    while (await_next_period()) {
        flush_finished_work();
        guest_return_if_gone();
        look_for_second_cupti();
    }
    return unused;
}

/* Tracing stays on, for the waits of exit handlers that run later. */
static void collect_at_exit(void)
{
    /* The child of a fork has neither the thread nor any records of its own. */
    if (getpid() != collecting_process)
        return;
    pthread_mutex_lock(&stopping);
    must_stop = true;
    pthread_cond_signal(&stop_asked);
    pthread_mutex_unlock(&stopping);
    if (has_collector)
        pthread_join(collector, NULL);
    flush_at_exit();
    look_for_second_cupti();
}

void collector_start(void)
{
    pthread_condattr_t monotonic;
    sigset_t all;
    sigset_t before;

    collecting_process = getpid();
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&stop_asked, &monotonic);
    /* The program's signals must not be delivered to a thread that it does not know of. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    has_collector = pthread_create(&collector, NULL, collect, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (atexit(collect_at_exit) != 0 || !has_collector)
        adapter_count_errors("no_flush", 1);
}
