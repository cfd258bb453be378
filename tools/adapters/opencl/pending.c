#include "opencl/pending.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <time.h>

#include "common/process.h"

enum { GRACE_STEP_NS = 1000000, GRACE_STEPS = 1000 };

struct pending {
    TAILQ_ENTRY(pending) link;
    bool settled; /* recorded at exit, or left to the parent of a fork */
    uint64_t earlier_waits;
    struct submission submission;
};

/* Oldest first; under process_lock(), as is `exited`. */
static TAILQ_HEAD(, pending) launches = TAILQ_HEAD_INITIALIZER(launches);
static bool exited;
static _Atomic uint64_t waits;

static void record(const struct submission *submission, uint64_t start_ns, uint64_t duration_ns)
{
    telem_launch launch = TELEM_LAUNCH_INIT;

    launch.values = submission->values;
    launch.value_count = submission->value_count;
    launch.start_ns = start_ns;
    launch.duration_ns = duration_ns;
    launch.device = submission->place.device ? submission->place.device->number : TELEM_UNKNOWN;
    launch.stream = submission->place.stream;
    launch.span = submission->span;
    launch.tid = submission->tid;
    telem_kernel_record(submission->kernel, &launch);
}

static void record_untimed(const struct submission *submission)
{
    record(submission, submission->enqueued_ns, TELEM_UNKNOWN);
}

static void record_timed(const struct submission *submission, const struct launch_times *times)
{
    struct device_clock once = {0};
    struct device *device = submission->place.device;

    record(submission, device_clock_start(device ? &device->clock : &once, times),
           times->device_end_ns - times->device_start_ns);
}

/* 0 if the driver has none. */
static uint64_t timestamp(cl_event event, cl_profiling_info name)
{
    cl_ulong ns = 0;

    return next.clGetEventProfilingInfo(event, name, sizeof(ns), &ns, NULL) == CL_SUCCESS ? ns : 0;
}

/* Comes on a thread of the driver's, or inside clSetEventCallback(). */
static void complete(cl_event event, cl_int status, void *context)
{
    struct pending *pending = context;
    struct launch_times times = {.host_enqueued_ns = pending->submission.enqueued_ns,
                                 .host_completed_ns = telem_now_ns()};

    if (status == CL_COMPLETE) {
        times.device_queued_ns = timestamp(event, CL_PROFILING_COMMAND_QUEUED);
        times.device_start_ns = timestamp(event, CL_PROFILING_COMMAND_START);
        times.device_end_ns = timestamp(event, CL_PROFILING_COMMAND_END);
    }
    /* Recorded under the lock, or the process could end between the removal and the record. */
    process_lock();
    if (!pending->settled) {
        TAILQ_REMOVE(&launches, pending, link);
        if (times.device_start_ns && times.device_start_ns <= times.device_end_ns)
            record_timed(&pending->submission, &times);
        else
            record_untimed(&pending->submission);
    }
    process_unlock();
    free(pending);
}

static struct pending *enlist(const struct submission *submission)
{
    struct pending *pending;

    process_lock();
    pending = exited ? NULL : malloc(sizeof(*pending));
    if (pending) {
        *pending = (struct pending){.earlier_waits = waits, .submission = *submission};
        TAILQ_INSERT_TAIL(&launches, pending, link);
    }
    process_unlock();
    return pending;
}

void pending_add(const struct submission *submission, cl_event event)
{
    struct pending *pending = enlist(submission);
    cl_int status;

    if (!pending) {
        record_untimed(submission);
        return;
    }
    status = next.clSetEventCallback(event, CL_COMPLETE, complete, pending);
    if (status != CL_SUCCESS)
        complete(event, status, pending);
}

void pending_note_wait(void)
{
    atomic_fetch_add_explicit(&waits, 1, memory_order_relaxed);
}

static bool callback_may_be_due(void)
{
    bool due;

    process_lock();
    due = !TAILQ_EMPTY(&launches) && TAILQ_FIRST(&launches)->earlier_waits != waits;
    process_unlock();
    return due;
}

/*
 * A destructor runs after the program's exit handlers, which may still launch and wait, and before
 * libtelemetry's. The driver may be gone by now, so it is asked nothing.
 */
__attribute__((destructor)) static void record_the_rest(void)
{
    const struct timespec step = {.tv_nsec = GRACE_STEP_NS};
    struct pending *pending;

    /* A driver may end a wait before it has called back for the launch that was waited for. */
    for (int steps = 0; steps < GRACE_STEPS && callback_may_be_due(); steps++)
        nanosleep(&step, NULL);

    process_lock();
    exited = true;
    for (pending = TAILQ_FIRST(&launches); pending; pending = TAILQ_NEXT(pending, link)) {
        pending->settled = true;
        record_untimed(&pending->submission);
    }
    TAILQ_INIT(&launches);
    process_unlock();
}

/* The parent records its own launches. */
static void forget_in_child(void)
{
    struct pending *pending;

    for (pending = TAILQ_FIRST(&launches); pending; pending = TAILQ_NEXT(pending, link))
        pending->settled = true;
    TAILQ_INIT(&launches);
}

void pending_watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_in_child);
}
