#include "cupti/pending.h"

#include <pthread.h>
#include <stdatomic.h>

#include "common/adapter.h"
#include "cupti/buffers.h"

/* A record that no buffer can hold is still given PATIENCE_NS to come. */
enum { BUCKETS = 16384, MAX_PENDING = 262144, PATIENCE_NS = 500000000 };

TAILQ_HEAD(submission_list, submission);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Each submission is in the bucket of its correlation id, and in one list, the oldest first. */
static struct submission *buckets[BUCKETS];
static struct submission_list unawaited = TAILQ_HEAD_INITIALIZER(unawaited);
static struct submission_list awaited = TAILQ_HEAD_INITIALIZER(awaited);
static size_t pending_count;

static uint64_t flushes_begun;
static bool is_reported_late;

/* Launches that have finished, and are not yet taken off their device's gauge. */
static struct {
    struct adapter_device *device;
    unsigned count;
} finished_launches;

void pending_lock(void)
{
    pthread_mutex_lock(&lock);
}

void pending_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

static struct submission **bucket_of(uint32_t correlation_id)
{
    return &buckets[correlation_id % BUCKETS];
}

static uint64_t accepted_at(const struct submission *submission)
{
    return atomic_load_explicit(&submission->accepted, memory_order_relaxed);
}

static bool was_refused(const struct submission *submission)
{
    return accepted_at(submission) == SUBMISSION_REFUSED;
}

static void update_in_flight(void)
{
    if (finished_launches.count == 0)
        return;
    telem_gauge_add(finished_launches.device->in_flight, -(double)finished_launches.count);
    finished_launches.count = 0;
}

static void mark_finished(struct submission *submission)
{
    if (submission->is_finished)
        return;
    submission->is_finished = true;
    if (submission->kind == SUBMITTED_TRANSFER)
        return;
    if (submission->device != finished_launches.device) {
        update_in_flight();
        finished_launches.device = submission->device;
    }
    finished_launches.count++;
}

static void add(struct submission *submission)
{
    struct submission **bucket = bucket_of(submission->correlation_id);

    submission->is_finished = false;
    submission->is_awaited = false;
    submission->next = *bucket;
    *bucket = submission;
    TAILQ_INSERT_TAIL(&unawaited, submission, link);
    pending_count++;
}

static void forget(struct submission *submission)
{
    struct submission_list *list = submission->is_awaited ? &awaited : &unawaited;
    struct submission **place = bucket_of(submission->correlation_id);

    mark_finished(submission);
    while (*place != submission)
        place = &(*place)->next;
    *place = submission->next;
    TAILQ_REMOVE(list, submission, link);
    pending_count--;
    submissions_recycle(submission);
}

static void give_up_on(struct submission *submission)
{
    bool was_accepted = accepted_at(submission) != SUBMISSION_IN_CALL && !was_refused(submission);
    bool is_transfer = submission->kind == SUBMITTED_TRANSFER;

    if (was_accepted && submission->owed > 0)
        adapter_count_errors(is_transfer ? "lost_transfers" : "lost_launches", 1);
    forget(submission);
}

bool pending_has_awaited(void)
{
    return !TAILQ_EMPTY(&awaited);
}

static struct submission *oldest(void)
{
    return pending_has_awaited() ? TAILQ_FIRST(&awaited) : TAILQ_FIRST(&unawaited);
}

void pending_take_submissions(void)
{
    struct submission *next;

    for (struct submission *each = submissions_take(); each; each = next) {
        next = each->next;
        add(each);
        if (pending_count > MAX_PENDING)
            give_up_on(oldest());
    }
}

void pending_publish(void)
{
    submissions_finish_recycling();
    update_in_flight();
    if (is_reported_late && !pending_has_awaited()) {
        is_reported_late = false;
        telem_gauge_set(adapter_incomplete("records_late"), 0);
    }
}

void pending_report_late(void)
{
    if (pending_has_awaited() && !is_reported_late) {
        is_reported_late = true;
        telem_gauge_set(adapter_incomplete("records_late"), 1);
    }
}

/* One call of the runtime's may make several of the driver's, all with the same id. */
struct submission *pending_find(uint32_t correlation_id, bool is_kernel)
{
    struct submission *oldest_with_id = NULL;

    for (struct submission *each = *bucket_of(correlation_id); each; each = each->next) {
        if (each->correlation_id != correlation_id)
            continue;

        bool is_same_kind = (each->kind == SUBMITTED_KERNEL) == is_kernel;

        if (is_same_kind && each->owed > 0)
            return each;
        oldest_with_id = each;
    }
    return oldest_with_id;
}

/* Its work has ended, so its records are in buffers that have been lent by now. */
static void note_end(struct submission *submission, uint64_t now_ns)
{
    submission->last_buffer = buffers_newest();
    submission->flushes_at_end = flushes_begun;
    submission->ended_ns = now_ns;
}

void pending_note_record(struct submission *submission, bool is_kernel, uint64_t bytes,
                         uint64_t now_ns)
{
    if (submission->kind == SUBMITTED_KERNEL) {
        if (is_kernel)
            forget(submission);
        return;
    }

    uint64_t paid = submission->kind == SUBMITTED_TRANSFER && bytes > 0 ? bytes : 1;

    submission->owed = submission->owed > paid ? submission->owed - paid : 0;
    if (submission->owed > 0)
        return;
    mark_finished(submission);
    if (!submission->is_awaited)
        note_end(submission, now_ns);
}

static void mark_awaited(struct submission *submission, uint64_t now_ns)
{
    TAILQ_REMOVE(&unawaited, submission, link);
    TAILQ_INSERT_TAIL(&awaited, submission, link);
    submission->is_awaited = true;
    note_end(submission, now_ns);
}

void pending_note_wait(const struct cover *cover)
{
    struct submission *next;

    if (TAILQ_EMPTY(&unawaited))
        return;

    uint64_t now_ns = telem_now_ns();

    for (struct submission *each = TAILQ_FIRST(&unawaited); each; each = next) {
        uint64_t moment = accepted_at(each);

        next = TAILQ_NEXT(each, link);
        /* All that follows was submitted later still, so a poll of an old event is quick. */
        if (each->entered >= cover->before && each->entered >= cover->others_before)
            break;
        if (moment == SUBMISSION_IN_CALL)
            continue;
        if (moment == SUBMISSION_REFUSED)
            forget(each);
        else if (streams_covers(cover, each->stream, each->device->number, moment))
            mark_awaited(each, now_ns);
    }
}

bool pending_has_unfinished(void)
{
    for (struct submission *each = TAILQ_FIRST(&unawaited); each; each = TAILQ_NEXT(each, link))
        if (!each->is_finished && !was_refused(each))
            return true;
    return false;
}

void pending_begin_flush(void)
{
    flushes_begun++;
}

/* Whether a flush has begun since its end, and has left out none of its buffers. */
static bool has_all_records(const struct submission *submission)
{
    if (submission->flushes_at_end == flushes_begun)
        return false;
    return !buffers_are_out(submission->first_buffer, submission->last_buffer);
}

/* What ended before `overdue_ns` has been given long enough. */
static void sweep_awaited(uint64_t overdue_ns)
{
    struct submission *next;

    for (struct submission *each = TAILQ_FIRST(&awaited); each; each = next) {
        bool record_may_come = each->owed > 0 && each->ended_ns >= overdue_ns;

        next = TAILQ_NEXT(each, link);
        /* CUPTI may have written the record only during the first flush after the end. */
        if (each->owed > 0 && flushes_begun == each->flushes_at_end + 1)
            each->last_buffer = buffers_newest();
        if (!record_may_come && has_all_records(each))
            give_up_on(each);
    }
}

static void sweep_unawaited(uint64_t overdue_ns)
{
    struct submission *next;

    for (struct submission *each = TAILQ_FIRST(&unawaited); each; each = next) {
        bool is_overdue = each->is_finished && each->ended_ns < overdue_ns;

        next = TAILQ_NEXT(each, link);
        if (was_refused(each) || (is_overdue && has_all_records(each)))
            forget(each);
    }
}

static void sweep_all(void)
{
    while (pending_count > 0)
        give_up_on(oldest());
}

void pending_end_flush(enum flush flush)
{
    if (flush == FLUSH_LAST) {
        sweep_all();
    } else if (flush == FLUSH_AT_WAIT) {
        sweep_awaited(0);
    } else {
        uint64_t overdue_ns = telem_now_ns() - PATIENCE_NS;

        sweep_awaited(overdue_ns);
        sweep_unawaited(overdue_ns);
    }
}
