/* Entering a span that began elsewhere: a frame on the thread's stack that replaces its path. */
#include "lane.h"
#include "open_spans.h"
#include "start.h"

/* What an entry carries in `opaque`. The child of a fork has another token base. */
enum { ENTRY_ID, ENTRY_TOKEN_BASE };

/* In place of an id: the stack had no room. The low bits are the id of the thread. */
#define WITHOUT_FRAME (UINT64_C(1) << 63)

telem_context telem_context_current(void)
{
    struct thread *thread = thread_current();

    if (!thread->lane)
        return (telem_context){0, 0};
    return (telem_context){thread_span(thread), breakdown_token(thread, thread_path(thread))};
}

static ALWAYS_INLINE telem_entry push_entry(struct thread *thread, telem_context context)
{
    struct frame *frame = thread->top + 1;
    uint32_t path = breakdown_path_of(thread, context.path);
    uint64_t id = thread->last_entry_id += SPAN_ID_STEP;

    /* The child of a fork numbers its spans afresh, so there the id would be another's. */
    if (unlikely(context.path && (context.path ^ thread->token_base) >> 32))
        context.span = 0;
    frame->cells = (struct span_cells){.row.inner_path = path};
    frame->inner_span = context.span;
    shm_slot_enter(&frame->slot, id, context.span, path);
    thread->top++;
    return (telem_entry){{id, thread->token_base}};
}

static uint64_t id_without_frame(const struct thread *thread)
{
    return WITHOUT_FRAME | shm_origin_tid(thread_origin(thread));
}

static NOINLINE telem_entry enter_slowly(telem_context context)
{
    struct process *process = process_running();
    struct thread *thread = process ? thread_with_lane(process) : NULL;

    if (!thread)
        return (telem_entry){{0, 0}};
    if (thread_need_stack(thread) && open_spans_make_room(thread, 0))
        return push_entry(thread, context);
    open_spans_enter_too_deep(thread);
    return (telem_entry){{id_without_frame(thread), thread->token_base}};
}

telem_entry telem_context_enter(telem_context context)
{
    struct thread *thread = thread_current();

    /* Both are NULL in a thread that has no lane. */
    if (unlikely(thread->top == thread->limit))
        return enter_slowly(context);
    return push_entry(thread, context);
}

static NOINLINE void leave_slowly(telem_entry entry)
{
    struct process *process = entry.opaque[ENTRY_ID] ? process_running() : NULL;
    struct thread *thread = process ? thread_with_lane(process) : NULL;

    if (!thread || entry.opaque[ENTRY_TOKEN_BASE] != thread->token_base)
        return;

    struct frame *frame = open_spans_find(thread, entry.opaque[ENTRY_ID]);

    if (frame)
        open_spans_close(thread, frame);
    else if (entry.opaque[ENTRY_ID] == id_without_frame(thread))
        open_spans_leave_too_deep(thread);
    else
        process_error(process, SHM_ERROR_SPAN_NOT_OPEN);
}

void telem_context_leave(telem_entry entry)
{
    struct thread *thread = thread_current();
    struct frame *top = thread->top;

    /* An entry's frame has no timer, unless the frame below it has become free. */
    if (unlikely(!top || top->slot.id != entry.opaque[ENTRY_ID] || top->cells.timer ||
                 thread->token_base != entry.opaque[ENTRY_TOKEN_BASE])) {
        leave_slowly(entry);
        return;
    }
    shm_slot_close(&top->slot);
    thread->top--;
}
