/* The calls of sites.h, and the failure that the adapter `python` reports. */
#include "cells.h"
#include "intern.h"
#include "lane.h"
#include "shm/detached.h"
#include "site_names.h"
#include "spans.h"
#include "start.h"

uint64_t telem_site_path(void)
{
    return telem_span_path() | (uint64_t)site_names_here() << TOKEN_SITE_SHIFT;
}

/* The frame of the thread's innermost span, if that is the span `id` and has a timer; or NULL. */
static struct frame *innermost_frame(const struct thread *thread, uint64_t id)
{
    struct frame *top = thread->top;

    if (top->slot.id != id || shm_trailer_type(top->slot.trailer) != SHM_RECORD_SPAN)
        return NULL;
    return top;
}

static NOINLINE void locate_detached(struct process *process, telem_span span, shm_ref site)
{
    struct shm_detached_slot *slot = spans_detached_slot(process, &span);

    if (slot)
        shm_detached_locate(slot, site);
}

/* Returns the span's frame, or NULL if it has none. */
static ALWAYS_INLINE struct frame *locate(struct thread *thread, const telem_span *span,
                                          shm_ref site)
{
    struct frame *frame = innermost_frame(thread, span->id);

    if (frame)
        shm_slot_locate(&frame->slot, site);
    else
        locate_detached(thread->process, *span, site);
    return frame;
}

void telem_span_locate(const telem_span *span)
{
    struct thread *thread = thread_current();
    uint32_t site = span && span->id && thread->lane ? site_names_here() : 0;
    shm_ref ref = site ? site_names_ref(thread->process, site) : 0;

    if (ref)
        locate(thread, span, ref);
}

/* Sends the sample of the span in `frame` to its row by site, if it can have one. */
static void count_at_site(struct thread *thread, struct frame *frame, shm_ref site)
{
    if (frame->cells.timer == &cells_none)
        return;
    frame->cells.row.cell = breakdown_by_site(thread, &frame->cells.timer->by_span.breakdown,
                                              frame->cells.row.cell, frame_path(frame - 1), site);
}

telem_span telem_wait_begin(telem_timer timer)
{
    /* First, so that the span does not include the search. */
    uint32_t site = timer.id ? site_names_here() : 0;
    telem_span span = telem_span_begin(timer);
    struct thread *thread = thread_current();
    shm_ref ref = site && span.id ? site_names_ref(thread->process, site) : 0;
    struct frame *frame = ref ? locate(thread, &span, ref) : NULL;

    if (frame)
        count_at_site(thread, frame, ref);
    return span;
}

static void publish_failure(struct process *process, const char *exception,
                            struct shm_failure draft)
{
    draft.exception = intern_copy(process, exception);

    struct shm_failure *failure =
        draft.exception ? space_alloc(process, sizeof *failure, SHM_WORD) : NULL;

    if (!failure)
        return;
    *failure = draft;
    /* Release: a reader must not see the failure half made. */
    store_release(&process->header->failure, space_ref(process, failure));
}

static void record_failure(const char *exception, uint32_t site, uint64_t token)
{
    struct process *process = process_running();

    if (!process)
        return;

    struct thread *thread = thread_with_lane(process);
    /* Without rows every path is 0, which would read as outside any span. */
    bool has_paths = thread && process->settings.options.max_rows;
    struct shm_failure draft = {.time_ns = telem_now_ns(),
                                .site = site_names_ref(process, site),
                                .path = has_paths ? breakdown_path_of(thread, token) : PATH_LOST};

    if (!process_lock(process))
        return;
    if (!process->header->failure)
        publish_failure(process, exception, draft);
    process_unlock(process);
}

static const struct failure_recorder recorder = {process_has_recorded, telem_context_current,
                                                 record_failure};

__attribute__((constructor)) static void attach_to_finder(void)
{
    if (&telem_site_finder_v1)
        telem_site_finder_v1.attach(&recorder);
}
