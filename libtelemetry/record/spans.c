#include "spans.h"

#include <string.h>

#include "cells.h"
#include "detached.h"
#include "lane.h"
#include "open_spans.h"
#include "registry.h"
#include "rings.h"
#include "space.h"
#include "start.h"

/* What a span carries in `opaque`: two words of its record, ready made. */
enum { ORIGIN, TRAILER };

/*
 * A detached span's trailer has, in place of type and length, the path at its begin and a flag. If
 * it is listed, it has the reference of its slot in place of the timer.
 */
#define PATH_MASK (2 * PATH_LOST - 1)
#define TOO_DEEP (2 * PATH_LOST)
#define LISTED 128U /* among the flags */

_Static_assert(TELEM_SPAN_DETACHED == SHM_RECORD_DETACHED &&
                   TELEM_SPAN_ASYNC == (SHM_RECORD_DETACHED | SHM_RECORD_ASYNC),
               "flags go into the trailer as they are");

static const telem_span no_span;

static inline uint64_t span_trailer(uint32_t timer, unsigned flags)
{
    return shm_trailer(timer ? SHM_RECORD_SPAN : SHM_RECORD_MARK, flags, timer, SPAN_LENGTH);
}

static inline telem_span make_span(struct thread *thread, uint64_t trailer, uint64_t now_ns)
{
    uint64_t parent = thread_span(thread);

    thread->last_span_id += SPAN_ID_STEP;

    uint64_t origin = thread_origin(thread);

    return (telem_span){thread->last_span_id, parent, now_ns, {origin, trailer}};
}

static inline telem_span push_span(struct thread *thread, uint64_t trailer, uint64_t now_ns)
{
    struct frame *frame = thread->top + 1;
    telem_span span = make_span(thread, trailer, now_ns);

    frame->inner_span = span.id;
    shm_slot_open(&frame->slot, span.id, now_ns, trailer);
    thread->top++;
    return span;
}

static void flag_timer(struct process *process, uint32_t timer, enum shm_metric_flag flag)
{
    uint8_t *flags = &registry_descriptor(process, timer)->flags;

    if (!(load_relaxed(flags) & flag))
        __atomic_fetch_or(flags, flag, __ATOMIC_RELAXED);
}

static telem_span begin_detached(struct thread *thread, uint32_t timer, unsigned flags)
{
    struct process *process = thread->process;
    uint32_t path = thread_path(thread);
    uint32_t inner_path = open_spans_row(thread, timer, path).inner_path;
    struct shm_detached_slot *slot = detached_take_slot(thread);

    if (timer && flags & TELEM_SPAN_DETACHED) {
        flag_timer(process, timer, SHM_HAD_DETACHED_SPAN);
    } else if (timer) {
        path |= TOO_DEEP;
        open_spans_enter_too_deep(thread);
    }
    flags |= SHM_RECORD_DETACHED;

    telem_span span =
        make_span(thread, shm_trailer(0, flags, timer, path), clock_now(&thread->clock));

    if (!slot) {
        add_relaxed(&process->header->unlisted_spans, 1);
        return span;
    }
    shm_detached_open(slot, &(struct shm_detached_slot){.id = span.id,
                                                        .start_ns = span.start_ns,
                                                        .trailer = span_trailer(timer, flags),
                                                        .parent = span.parent,
                                                        .tid = shm_origin_tid(span.opaque[ORIGIN]),
                                                        .path = inner_path});
    span.opaque[TRAILER] = shm_trailer(0, flags | LISTED, space_ref(process, slot), path);
    return span;
}

static NOINLINE telem_span begin_slowly(uint32_t timer, const char *label, unsigned flags)
{
    struct process *process = process_running();

    if (!process)
        return no_span;

    size_t label_bytes = label ? strnlen(label, TELEM_MAX_STRING + 1) : 0;
    bool detached = flags & TELEM_SPAN_DETACHED;

    if (label_bytes > TELEM_MAX_STRING) {
        process_error(process, SHM_ERROR_NAME_TOO_LONG);
        return no_span;
    }
    if ((flags & ~(detached ? TELEM_SPAN_ASYNC : 0)) > TELEM_SPAN_MODULE || (label && detached)) {
        process_error(process, SHM_ERROR_BAD_ARGUMENT);
        flags &= TELEM_SPAN_DETACHED;
    }

    struct thread *thread = thread_with_lane(process);

    if (!thread || (timer && !registry_descriptor(process, timer))) {
        add_relaxed(&process->header->dropped_records, 1);
        if (timer)
            process_drop_sample(process);
        return no_span;
    }
    if (detached || !thread_need_stack(thread) || !open_spans_make_room(thread, label_bytes))
        return begin_detached(thread, timer, flags);
    open_spans_prepare(thread, timer);
    if (!timer)
        open_spans_put_label(thread, label, label_bytes);
    return push_span(thread, span_trailer(timer, flags), clock_now(&thread->clock));
}

/* Whether a span can begin quickly in the row that `cell` has cached. If so it reads the clock. */
static ALWAYS_INLINE bool is_ready(struct thread *thread, const struct timer_cell *cell,
                                   unsigned flags, uint64_t *now_ns)
{
    return likely(cell) && likely(cell->by_span.cached_path == thread_quick_path(thread)) &&
           likely(flags <= TELEM_SPAN_MODULE) && likely(thread->top != thread->limit) &&
           clock_try(&thread->clock, now_ns);
}

static ALWAYS_INLINE telem_span begin_quickly(struct thread *thread, struct timer_cell *cell,
                                              unsigned flags, uint64_t now_ns)
{
    thread->top[1].cells = cell->by_span.cached;
    return push_span(thread, cell->trailer | shm_trailer(0, flags, 0, 0), now_ns);
}

static NOINLINE telem_span begin_in_other_row(uint32_t timer, unsigned flags)
{
    struct thread *thread = thread_current();
    struct timer_cell *cell = thread_cells(thread)[timer];
    uint64_t now_ns;

    if (cell && breakdown_try_span(thread, &cell->by_span, thread_quick_path(thread)) &&
        is_ready(thread, cell, flags, &now_ns))
        return begin_quickly(thread, cell, flags, now_ns);
    return timer ? begin_slowly(timer, NULL, flags) : no_span;
}

static ALWAYS_INLINE telem_span begin(size_t timer, unsigned flags)
{
    struct thread *thread = thread_current();
    struct timer_cell *cell = thread_cells(thread)[timer];
    uint64_t now_ns;

    if (likely(is_ready(thread, cell, flags, &now_ns)))
        return begin_quickly(thread, cell, flags, now_ns);
    return begin_in_other_row((uint32_t)timer, flags);
}

telem_span telem_inline_span_begin(size_t timer)
{
    return begin(timer, TELEM_SPAN_FUNCTION);
}

telem_span telem_span_begin(telem_timer timer)
{
    return begin(timer.id, TELEM_SPAN_FUNCTION);
}

telem_span telem_span_begin_as(telem_timer timer, unsigned flags)
{
    return begin(timer.id, flags);
}

telem_span telem_mark_begin(const char *label, unsigned flags)
{
    return process_running() ? begin_slowly(0, label, flags) : no_span;
}

static bool is_of_this_session(const struct process *process, const telem_span *span)
{
    return shm_origin_session(span->opaque[ORIGIN]) == load_relaxed(&process->session);
}

/* The child of a fork numbers its spans afresh, so there an id alone could mislead. */
static bool is_from_before_fork(const struct process *process, const telem_span *span)
{
    return shm_origin_session(span->opaque[ORIGIN]) < process->header->first_session;
}

static bool is_own(const struct ending *ending)
{
    return ending->thread && shm_origin_tid(ending->span->opaque[ORIGIN]) ==
                                 shm_origin_tid(thread_origin(ending->thread));
}

/*
 * The timer of a detached span of this process, and its slot if it has one. False if it has ended,
 * as a copy may have.
 */
static bool find_detached(struct process *process, const telem_span *span, uint32_t *timer,
                          struct shm_detached_slot **slot)
{
    uint64_t trailer = span->opaque[TRAILER];
    struct shm_detached_slot copy;

    *timer = shm_trailer_subject(trailer);
    *slot = NULL;
    if (!(shm_trailer_flags(trailer) & LISTED))
        return true;
    *slot = space_at(process, shm_trailer_subject(trailer));
    if (!shm_detached_read(*slot, &copy) || copy.id != span->id)
        return false;
    *timer = shm_trailer_subject(copy.trailer);
    return true;
}

struct shm_detached_slot *spans_detached_slot(struct process *process, const telem_span *span)
{
    struct shm_detached_slot *slot;
    uint32_t timer;

    if (is_from_before_fork(process, span) || !find_detached(process, span, &timer, &slot))
        return NULL;
    return slot;
}

static void close_detached(struct ending *ending)
{
    uint32_t *unlisted = &ending->process->header->unlisted_spans;

    if (ending->slot)
        detached_free_slot(ending->thread, ending->slot, ending->span->id);
    else if (load_relaxed(unlisted))
        add_relaxed(unlisted, -1);
    if (ending->span->opaque[TRAILER] & TOO_DEEP && is_own(ending))
        open_spans_leave_too_deep(ending->thread);
}

static void close_span(struct ending *ending)
{
    if (ending->frame)
        open_spans_close(ending->thread, ending->frame);
    else
        close_detached(ending);
    ending->span->id = 0;
}

/* False if the span is not this thread's to end. */
static bool locate(struct ending *ending, telem_span *span)
{
    struct process *process = span && span->id ? process_running() : NULL;

    if (!process)
        return false;
    *ending = (struct ending){
        .span = span,
        .process = process,
        .thread = thread_with_lane(process),
        .flags = shm_trailer_flags(span->opaque[TRAILER]) & ~LISTED,
        .timer = shm_trailer_subject(span->opaque[TRAILER]),
    };
    if (is_from_before_fork(process, span)) {
        span->id = 0;
        return false;
    }
    if (ending->flags & SHM_RECORD_DETACHED) {
        ending->path = span->opaque[TRAILER] & PATH_MASK;
        if (find_detached(process, span, &ending->timer, &ending->slot))
            return true;
        process_error(process, SHM_ERROR_SPAN_NOT_OPEN);
        return false;
    }
    if (ending->thread)
        ending->frame = open_spans_find(ending->thread, span->id);
    if (ending->frame) {
        ending->row_cell = ending->frame->cells.row.cell;
        ending->path = PATH_LOST;
        return true;
    }
    process_error(process, is_own(ending) ? SHM_ERROR_SPAN_NOT_OPEN : SHM_ERROR_SPAN_WRONG_THREAD);
    return false;
}

bool spans_prepare_end(struct ending *ending, telem_span *span, uint64_t now_ns)
{
    if (!locate(ending, span))
        return false;
    if (!is_of_this_session(ending->process, span)) {
        close_span(ending);
        return false;
    }
    ending->head = (struct head){span->start_ns, span->opaque[ORIGIN], span->parent,
                                 clock_since(span->start_ns, now_ns), span->id};
    return true;
}

bool spans_finish(struct ending *ending)
{
    close_span(ending);
    return ending->timer && cells_sample(ending->process, ending->thread, ending->timer,
                                         ending->head.duration_ns, ending->row_cell, ending->path);
}

static NOINLINE bool end_at(telem_span *span, const char *label, uint64_t now_ns)
{
    struct ending ending;
    struct writer writer;
    bool written = false;

    if (!spans_prepare_end(&ending, span, now_ns))
        return false;
    if (label && strnlen(label, TELEM_MAX_STRING + 1) > TELEM_MAX_STRING) {
        process_error(ending.process, SHM_ERROR_NAME_TOO_LONG);
        label = NULL;
    }
    if (writer_begin(&writer, ending.process, ending.thread)) {
        writer.head = ending.head;
        if (label)
            writer_text(&writer, SHM_KEY_LABEL, label);
        else if (!ending.timer && ending.frame)
            open_spans_write_label(&writer, &ending.frame->slot);
        written = writer_commit(&writer, ending.timer && !label ? SHM_RECORD_SPAN : SHM_RECORD_MARK,
                                ending.flags, ending.timer);
    }
    return spans_finish(&ending) || written;
}

static NOINLINE bool end_slowly(telem_span *span, const char *label)
{
    return span && span->id && end_at(span, label, thread_now_ns());
}

/* With a later time it might make another row of the histogram than the one that is missing. */
static COLD bool end_anyhow(telem_span *span, uint64_t now_ns)
{
    return end_at(span, NULL, now_ns);
}

/* Drafts all of the record but its times. False unless `span` is the `top` one, of this session. */
static ALWAYS_INLINE bool draft_innermost(uint64_t *body, const telem_span *span,
                                          const struct thread *thread, const struct frame *top)
{
    uint64_t id = span->id;

    if (unlikely(id != top->slot.id))
        return false;
    shm_ring_put(&body[SHM_AT_ID], id);

    uint64_t origin = thread_origin(thread);

    if (unlikely(origin != span->opaque[ORIGIN]))
        return false;
    shm_ring_put(&body[SHM_AT_ORIGIN], origin);
    shm_ring_put(&body[SHM_AT_PARENT], span->parent);
    shm_ring_put(&body[SPAN_LENGTH - 1], top->slot.trailer);
    return true;
}

/* The usual case is the innermost span of a timer, with nothing to make. */
static ALWAYS_INLINE bool end(telem_span *span)
{
    struct thread *thread = thread_current();
    uint64_t now_ns;

    /* The clock of a thread that has no lane is never valid. */
    if (unlikely(!clock_try(&thread->clock, &now_ns)))
        return end_slowly(span, NULL);

    struct frame *top = thread->top;
    struct shm_pair *head = &thread->records.shared->head;
    uint64_t *body = rings_run_next(&thread->records);

    if (unlikely(!body) || !draft_innermost(body, span, thread, top))
        return end_anyhow(span, now_ns);

    uint64_t start_ns = span->start_ns;
    uint64_t duration_ns = now_ns - start_ns;

    shm_ring_put(&body[SHM_AT_TIME], start_ns);
    shm_ring_put(&body[SHM_AT_DURATION], duration_ns);

    struct timer_cell *cell = top->cells.timer;
    shm_ref bucket = cells_quick_bucket(thread, cell, duration_ns);

    if (unlikely(!bucket))
        return end_anyhow(span, span->start_ns + duration_ns);
    shm_pair_add_small(head, SPAN_LENGTH);

    uint64_t *segment = thread->segment;

    shm_histogram_count(segment, &cell->shared.owed, bucket);

    shm_ref row_cell = top->cells.row.cell;

    shm_slot_close(&top->slot);
    thread->top--;
    span->id = 0;
    if (unlikely(shm_pair_add_small(cells_pair(segment, row_cell), duration_ns)))
        return cells_settle(row_cell);
    return true;
}

bool telem_inline_span_end(telem_span *span)
{
    return end(span);
}

bool telem_span_end(telem_span *span)
{
    return span && end(span);
}

bool telem_mark_end(telem_span *span, const char *label)
{
    return end_slowly(span, label);
}

bool telem_span_end_at(telem_span *span, uint64_t end_ns)
{
    if (!span || !span->id)
        return false;

    uint64_t now_ns = thread_now_ns();

    return end_at(span, NULL, end_ns < now_ns ? end_ns : now_ns);
}

void telem_span_cancel(telem_span *span)
{
    struct ending ending;

    if (span && span->id && locate(&ending, span))
        close_span(&ending);
}

void telem_mark_instant(const char *label)
{
    struct process *process = process_running();
    struct writer writer;

    if (!process || !writer_begin(&writer, process, thread_with_lane(process)))
        return;
    writer_text(&writer, SHM_KEY_LABEL, label);
    (void)writer_commit(&writer, SHM_RECORD_MARK, 0, 0);
}

uint64_t telem_span_elapsed_ns(const telem_span *span)
{
    struct process *process = span && span->id ? process_running() : NULL;

    if (!process || !is_of_this_session(process, span))
        return TELEM_UNKNOWN;

    return clock_since(span->start_ns, thread_now_ns());
}

uint64_t telem_span_current(void)
{
    struct thread *thread = thread_current();

    return thread->lane ? thread_span(thread) : 0;
}

static NOINLINE uint64_t path_slowly(void)
{
    return telem_context_current().path;
}

uint64_t telem_span_path(void)
{
    struct thread *thread = thread_current();

    if (unlikely(!thread->has_no_loans))
        return path_slowly();
    return breakdown_token(thread, thread_quick_path(thread));
}

static uint32_t path_inside(struct thread *thread, const telem_span *span)
{
    uint64_t trailer = span->opaque[TRAILER];
    struct shm_detached_slot *slot;
    uint32_t timer;

    if (!(shm_trailer_flags(trailer) & SHM_RECORD_DETACHED))
        return open_spans_path_in(thread, span->id) & ~ON_LOAN;
    if (!find_detached(thread->process, span, &timer, &slot))
        return PATH_LOST;
    if (timer)
        flag_timer(thread->process, timer, SHM_WAS_ENTERED);
    return open_spans_row(thread, timer, trailer & PATH_MASK).inner_path;
}

telem_context telem_span_context(const telem_span *span)
{
    struct process *process = span && span->id ? process_running() : NULL;
    struct thread *thread = process ? thread_with_lane(process) : NULL;

    if (!thread || is_from_before_fork(process, span))
        return (telem_context){0, TELEM_PATH_LOST};
    return (telem_context){span->id, breakdown_token(thread, path_inside(thread, span))};
}

void spans_record(struct process *process, uint32_t timer, uint64_t start_ns, uint64_t duration_ns)
{
    struct thread *thread = thread_with_lane(process);
    struct writer writer;

    if (duration_ns < NEGATIVE_DURATION && registry_descriptor(process, timer) &&
        writer_begin(&writer, process, thread)) {
        writer.head.time_ns = start_ns;
        writer.head.duration_ns = duration_ns;
        writer.head.id = thread->last_span_id += SPAN_ID_STEP;
        (void)writer_commit(&writer, SHM_RECORD_SPAN, 0, timer);
    }
    cells_sample(process, thread, timer, duration_ns, 0, thread ? thread_path(thread) : 0);
}
