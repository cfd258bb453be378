#include "opencl/pending.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "common/adapter.h"
#include "common/process.h"
#include "common/range_map.h"
#include "opencl/order.h"

struct pending {
    TAILQ_ENTRY(pending) link;
    struct backlog *backlog;
    uint64_t number;  /* in the order of submission, from 1 */
    uint64_t follows; /* it cannot have had to wait for a command with a higher number */
    cl_event event;   /* the driver keeps it until the callback has returned */
    unsigned users;   /* the callback, and the waits that are looking at the event */
    bool retained;    /* by the callback, for those waits */
    bool settled;     /* recorded, or left to the parent of a fork */
    struct submission submission;
};

/* What one thread has put on one queue, which is the order in which an in-order queue runs it. */
struct backlog {
    struct backlog *older;
    uint64_t stream;
    uint32_t tid;
    bool in_order;
    TAILQ_HEAD(, pending) commands;
};

/* Finds a command of an out-of-order queue. */
struct by_event {
    struct range event;
    struct pending *pending;
};

/* All under process_lock(). A backlog is never freed, but is used again once it is empty. */
static struct backlog *newest;
static bool exited;
static struct range_map unordered;
static uint64_t last_number;
/* Commands up to this one may have ended unnoticed, since one that follows them has. */
static uint64_t to_search;
/* The same for the searches that are under way: a wait must not rely on another thread's. */
static uint64_t searching;
static unsigned searchers;

static uint64_t later_of(uint64_t left, uint64_t right)
{
    return left > right ? left : right;
}

static void count_in_flight(const struct submission *submission, double change)
{
    if (submission->is_launch && submission->place.device)
        telem_gauge_add(submission->place.device->in_flight, change);
}

static bool is_timed(const struct launch_times *times)
{
    return times->device_start_ns && times->device_start_ns <= times->device_end_ns;
}

static void record(const struct submission *submission, const struct launch_times *times)
{
    struct work work = {.origin = submission->origin,
                        .device = submission->place.device,
                        .stream = submission->place.stream,
                        .start_ns = submission->origin.time_ns,
                        .duration_ns = TELEM_UNKNOWN};

    if (is_timed(times))
        work_set_times(&work, times);
    if (submission->is_launch)
        work_record_launch(&work, submission->kernel, submission->values, submission->value_count);
    else
        work_record_transfer(&work, submission->transfer, submission->bytes);
    count_in_flight(submission, -1);
}

static void record_untimed(const struct submission *submission)
{
    record(submission, &(struct launch_times){0});
}

/* 0 if the driver has none. */
static uint64_t timestamp(cl_event event, cl_profiling_info name)
{
    cl_ulong ns = 0;

    return next.clGetEventProfilingInfo(event, name, sizeof(ns), &ns, NULL) == CL_SUCCESS ? ns : 0;
}

/* For a command that has run, or else has failed. Returns with process_lock() held. */
static void settle(struct pending *pending, bool ran)
{
    struct launch_times times = {.host_enqueued_ns = pending->submission.origin.time_ns,
                                 .host_completed_ns = telem_now_ns()};

    if (ran) {
        times.device_queued_ns = timestamp(pending->event, CL_PROFILING_COMMAND_QUEUED);
        times.device_start_ns = timestamp(pending->event, CL_PROFILING_COMMAND_START);
        times.device_end_ns = timestamp(pending->event, CL_PROFILING_COMMAND_END);
    }
    /* Recorded under the lock, or a wait could return between the mark and the record. */
    process_lock();
    if (pending->settled)
        return;
    pending->settled = true;
    to_search = later_of(to_search, pending->follows);
    if (ran && !is_timed(&times))
        adapter_count_errors("untimed_work", 1);
    record(&pending->submission, &times);
}

/* Called with process_lock() held, and releases it. */
static void leave(struct pending *pending)
{
    bool last = --pending->users == 0;

    if (last)
        TAILQ_REMOVE(&pending->backlog->commands, pending, link);
    if (last && !pending->submission.place.in_order)
        free(range_map_take(&unordered, (uintptr_t)pending->event));
    process_unlock();
    if (last && pending->retained)
        next.clReleaseEvent(pending->event);
    if (last)
        free(pending);
}

/* Comes on a thread of the driver's, or inside clSetEventCallback(). */
static void complete(cl_event event, cl_int status, void *context)
{
    struct pending *pending = context;

    settle(pending, status == CL_COMPLETE);
    if (pending->users > 1) {
        process_unlock();
        next.clRetainEvent(event);
        process_lock();
        pending->retained = true;
    }
    leave(pending);
}

static struct backlog *backlog_for(const struct submission *submission)
{
    struct backlog *spare = NULL;

    for (struct backlog *backlog = newest; backlog; backlog = backlog->older) {
        if (backlog->stream == submission->place.stream && backlog->tid == submission->origin.tid)
            return backlog;
        if (TAILQ_EMPTY(&backlog->commands))
            spare = backlog;
    }
    if (!spare) {
        spare = malloc(sizeof(*spare));
        if (!spare)
            return NULL;
        TAILQ_INIT(&spare->commands);
        spare->older = newest;
        newest = spare;
    }
    spare->stream = submission->place.stream;
    spare->tid = submission->origin.tid;
    spare->in_order = submission->place.in_order;
    return spare;
}

static void index_by_event(struct pending *pending)
{
    struct by_event *entry = adapter_allocate(sizeof(*entry));
    uintptr_t event = (uintptr_t)pending->event;

    if (entry) {
        *entry = (struct by_event){{event, event}, pending};
        range_map_put(&unordered, &entry->event);
    }
}

/* A command that is not found is recorded already, or will be in its in-order queue's turn. */
static uint64_t last_unordered_among(cl_uint count, const cl_event *events)
{
    uint64_t last = 0;

    for (cl_uint i = 0; i < count; i++) {
        const struct by_event *entry = range_map_find(&unordered, (uintptr_t)events[i]);

        if (entry)
            last = later_of(last, entry->pending->number);
    }
    return last;
}

void pending_add(const struct submission *submission, cl_uint wait_count, const cl_event *wait_list,
                 cl_event event)
{
    bool follows_any = order_follows_any(&submission->place, wait_count, wait_list);
    struct backlog *backlog;
    struct pending *pending;

    count_in_flight(submission, 1);
    process_lock();
    backlog = exited ? NULL : backlog_for(submission);
    pending = backlog ? malloc(sizeof(*pending)) : NULL;
    if (pending) {
        *pending = (struct pending){.backlog = backlog,
                                    .number = ++last_number,
                                    .event = event,
                                    .users = 1,
                                    .submission = *submission};
        pending->follows =
            follows_any ? pending->number : last_unordered_among(wait_count, wait_list);
        TAILQ_INSERT_TAIL(&backlog->commands, pending, link);
        if (!backlog->in_order)
            index_by_event(pending);
    } else {
        record_untimed(submission);
        if (!exited)
            adapter_count_errors("no_memory", 1);
    }
    process_unlock();
    if (pending && next.clSetEventCallback(event, CL_COMPLETE, complete, pending) != CL_SUCCESS) {
        adapter_count_errors("untimed_work", 1);
        complete(event, CL_INVALID_EVENT, pending);
    }
}

/* With process_lock() held: joins the users of the first command from here on that is unsettled. */
static struct pending *enter_next(struct pending *pending, uint64_t last)
{
    while (pending && pending->settled && pending->number < last)
        pending = TAILQ_NEXT(pending, link);
    if (!pending || pending->settled || pending->number > last)
        return NULL;
    pending->users++;
    return pending;
}

static void hand_over_from(struct pending *pending, uint64_t last)
{
    while (pending) {
        struct pending *later = NULL;
        cl_int status = CL_QUEUED;

        next.clGetEventInfo(pending->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status),
                            &status, NULL);
        if (status <= CL_COMPLETE)
            settle(pending, status == CL_COMPLETE);
        else
            process_lock();
        if (status <= CL_COMPLETE || !pending->submission.place.in_order)
            later = enter_next(TAILQ_NEXT(pending, link), last);
        leave(pending);
        pending = later;
    }
}

/* Called with process_lock() held, which it releases meanwhile. */
static void hand_over_backlogs(bool in_order, uint64_t last)
{
    for (struct backlog *backlog = newest; backlog; backlog = backlog->older) {
        struct pending *first = backlog->in_order == in_order
                                    ? enter_next(TAILQ_FIRST(&backlog->commands), last)
                                    : NULL;

        if (first) {
            process_unlock();
            hand_over_from(first, last);
            process_lock();
        }
    }
}

/* Each walk has a last command, so that it ends while other threads go on submitting. */
static void hand_over(bool search_all)
{
    process_lock();
    hand_over_backlogs(true, last_number);
    searching = later_of(searching, search_all ? last_number : to_search);
    to_search = 0;
    searchers++;
    hand_over_backlogs(false, searching);
    if (--searchers == 0)
        searching = 0;
    process_unlock();
}

void pending_hand_over(void)
{
    hand_over(true);
}

/* Returns false if any command may have ended before it, without a sign of that. */
static bool hand_over_event(cl_event event)
{
    const struct by_event *entry;
    struct pending *pending;
    bool has_unordered;

    process_lock();
    has_unordered = unordered.root != NULL;
    entry = range_map_find(&unordered, (uintptr_t)event);
    pending = entry ? enter_next(entry->pending, entry->pending->number) : NULL;
    process_unlock();
    if (pending)
        hand_over_from(pending, pending->number);
    return entry || !has_unordered || order_is_known(event);
}

void pending_hand_over_events(cl_uint count, const cl_event *events)
{
    bool search_all = false;

    for (cl_uint i = 0; i < count && !search_all; i++)
        search_all = !hand_over_event(events[i]);
    hand_over(search_all);
}

static void settle_all(bool recording)
{
    for (struct backlog *backlog = newest; backlog; backlog = backlog->older) {
        for (struct pending *pending = TAILQ_FIRST(&backlog->commands); pending;
             pending = TAILQ_NEXT(pending, link)) {
            if (recording && !pending->settled)
                record_untimed(&pending->submission);
            pending->settled = true;
        }
    }
}

/*
 * A destructor runs after the program's exit handlers, which may still launch and wait, and before
 * libtelemetry's. The driver may be gone by now, so it is asked nothing.
 */
__attribute__((destructor)) static void record_the_rest(void)
{
    process_lock();
    exited = true;
    settle_all(true);
    process_unlock();
}

/* The parent records its own commands. */
static void forget_in_child(void)
{
    settle_all(false);
}

void pending_watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_in_child);
}
