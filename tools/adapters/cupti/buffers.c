#include "cupti/buffers.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "common/adapter.h"
#include "cupti/activity.h"

/* Small, since one unfinished record holds back its whole buffer. */
enum { BUFFER_SIZE = 256 * 1024, FLUSH_PERIOD_NS = 100000000, NS_PER_SECOND = 1000000000 };

static pthread_t flusher;
static bool has_flusher;
static sem_t stop_flushing;
static pid_t flushing_process;

/* Given no buffer, CUPTI drops records and counts them. */
static void lend(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = malloc(BUFFER_SIZE);
    *size = *buffer ? BUFFER_SIZE : 0;
    *max_records = 0;
}

static void count_dropped(CUcontext context, uint32_t stream)
{
    size_t dropped = 0;

    if (cuptiActivityGetNumDroppedRecords(context, stream, &dropped) == CUPTI_SUCCESS && dropped)
        adapter_count_errors("dropped_records", dropped);
}

static void take_back(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                      size_t valid_size)
{
    (void)size;
    activity_decode(buffer, valid_size);
    free(buffer);
    count_dropped(context, stream);
}

CUptiResult buffers_register(void)
{
    uint8_t per_thread = 0;
    size_t size = sizeof(per_thread);

    /* With a buffer for each thread, a free could arrive before its allocation. */
    cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, &size, &per_thread);
    return cuptiActivityRegisterCallbacks(lend, take_back);
}

/* False once it is time to stop. */
static bool sleep_one_period(void)
{
    uint64_t until_ns = telem_now_ns() + FLUSH_PERIOD_NS;
    struct timespec until = {(time_t)(until_ns / NS_PER_SECOND), (long)(until_ns % NS_PER_SECOND)};

    return sem_clockwait(&stop_flushing, CLOCK_MONOTONIC, &until) != 0;
}

/* CUPTI's own periodic flush returns full buffers only, which a quiet program never fills. */
static void *flush_periodically(void *unused)
{
    pthread_setname_np(pthread_self(), "telem-cupti");
    while (sleep_one_period())
        cuptiActivityFlushAll(0);
    return unused;
}

static void flush_at_exit(void)
{
    /* The child of a fork has neither the thread nor any records of its own. */
    if (getpid() != flushing_process)
        return;
    sem_post(&stop_flushing);
    if (has_flusher)
        pthread_join(flusher, NULL);
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    count_dropped(NULL, 0);
}

void buffers_start_flushing(void)
{
    sigset_t all;
    sigset_t before;

    flushing_process = getpid();
    sem_init(&stop_flushing, 0, 0);
    /* The program's signals must not be delivered to a thread that it does not know of. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    has_flusher = pthread_create(&flusher, NULL, flush_periodically, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (atexit(flush_at_exit) != 0 || !has_flusher)
        adapter_count_errors("no_flush", 1);
}
