#include "open_spans.h"

#include <string.h>

#include "cells.h"

static bool is_mark(const struct shm_slot *slot)
{
    return shm_trailer_type(slot->trailer) == SHM_RECORD_MARK;
}

static uint32_t first_label_word(const struct shm_slot *slot)
{
    return (uint32_t)(slot->label >> 32);
}

static bool label_fits(const struct thread *thread, size_t bytes)
{
    return thread->label_words + shm_words(bytes) <= SHM_LABEL_WORDS;
}

/* `label` may lie higher up among the labels. */
static void push_label(struct thread *thread, struct shm_slot *slot, const char *label,
                       size_t bytes)
{
    uint32_t first = thread->label_words;

    for (size_t at = 0; at < bytes; at += SHM_WORD) {
        uint64_t word = 0;

        memcpy(&word, label + at, bytes - at < SHM_WORD ? bytes - at : SHM_WORD);
        /* Release, both: a reader that sees a word reused must also see that the old id is gone. */
        store_release(&thread->labels[first + at / SHM_WORD], word);
    }
    thread->label_words += (uint32_t)shm_words(bytes);
    store_release(&slot->label, shm_label_place(first, (uint32_t)bytes));
}

void open_spans_put_label(struct thread *thread, const char *label, size_t bytes)
{
    if (bytes && !thread_need_labels(thread))
        bytes = 0;
    if (!label_fits(thread, bytes)) {
        process_error(thread->process, SHM_ERROR_SPAN_TOO_DEEP);
        bytes = 0;
    }
    push_label(thread, &thread->top[1].slot, label, bytes);
}

/* Spans that overlap, each begun before the last has ended, leave free slots below the top. */
static void close_gaps(struct thread *thread)
{
    struct frame *top = thread->bottom;

    thread->label_words = 0;
    for (struct frame *frame = thread->bottom + 1; frame <= thread->top; frame++) {
        struct shm_slot span = frame->slot;
        uint32_t bytes = is_mark(&span) ? (uint32_t)span.label : 0;

        if (!span.id)
            continue;
        top++;
        if (top == frame) {
            thread->label_words += (uint32_t)shm_words(bytes);
            continue;
        }
        shm_slot_close(&frame->slot);
        if (is_mark(&span))
            push_label(thread, &top->slot,
                       bytes ? (const char *)(thread->labels + first_label_word(&span)) : "",
                       bytes);
        if (shm_slot_is_entry(&span) || shm_slot_site(&span))
            store_release(&top->slot.label, span.label); /* as in shm_slot_enter() */
        top->cells = frame->cells;
        top->inner_span = frame->inner_span;
        shm_slot_open(&top->slot, span.id, span.start_ns, span.trailer);
    }
    thread->top = top;
}

bool open_spans_make_room(struct thread *thread, size_t label_bytes)
{
    if (thread->top == thread->limit || !label_fits(thread, label_bytes))
        close_gaps(thread);
    if (thread->top != thread->limit)
        return true;
    process_error(thread->process, SHM_ERROR_SPAN_TOO_DEEP);
    return false;
}

void open_spans_write_label(struct writer *writer, const struct shm_slot *slot)
{
    uint32_t bytes = (uint32_t)slot->label;

    if (!bytes)
        return;

    const uint64_t *words = writer->thread->labels + first_label_word(slot);

    writer_word(writer, shm_tag(SHM_KEY_LABEL, SHM_FIELD_TEXT, bytes + 1));
    for (size_t i = 0; i < shm_words(bytes + 1); i++)
        writer_word(writer, i < shm_words(bytes) ? words[i] : 0);
}

struct frame *open_spans_find(const struct thread *thread, uint64_t id)
{
    for (struct frame *frame = thread->top; frame != thread->bottom; frame--) {
        if (frame->slot.id == id)
            return frame;
    }
    return NULL;
}

struct span_row open_spans_row(struct thread *thread, uint32_t timer, uint32_t path)
{
    if (!timer)
        return (struct span_row){.inner_path = path};

    struct timer_cell *cell = cells_timer(thread, timer);

    if (!cell)
        return (struct span_row){.inner_path = PATH_LOST};
    return breakdown_by_span(thread, &cell->by_span, path);
}

void open_spans_prepare(struct thread *thread, uint32_t timer)
{
    struct frame *frame = thread->top + 1;

    frame->cells.row = open_spans_row(thread, timer, thread_path(thread));
    frame->cells.row.inner_path |= thread_quick_path(thread) & ON_LOAN;
    frame->cells.timer = frame->cells.row.cell ? thread_cells(thread)[timer] : &cells_none;
}

/* The path inside `frame`, from its slot and the frame below. */
static uint32_t inner_path_of(struct thread *thread, const struct frame *frame)
{
    uint32_t subject = frame->slot.id ? shm_trailer_subject(frame->slot.trailer) : 0;

    if (frame->slot.id && shm_slot_is_entry(&frame->slot))
        return shm_slot_lender(&frame->slot) ? subject | ON_LOAN : subject;

    uint32_t on_loan = frame[-1].cells.row.inner_path & ON_LOAN;

    return open_spans_row(thread, subject, frame_path(frame - 1)).inner_path | on_loan;
}

/* Works out the paths above `kept` anew. The spans keep their own rows, those of their begin. */
static void renew_paths(struct thread *thread, struct frame *kept)
{
    for (struct frame *frame = kept + 1; frame <= thread->top; frame++)
        frame->cells.row.inner_path = inner_path_of(thread, frame);
}

uint32_t open_spans_path_in(const struct thread *thread, uint64_t id)
{
    if (id == thread_span(thread))
        return thread_quick_path(thread);
    if (!id)
        return 0;
    for (const struct frame *frame = thread->top; frame != thread->bottom; frame--) {
        if (frame->slot.id && frame->inner_span == id)
            return frame->cells.row.inner_path;
    }
    return PATH_LOST;
}

void open_spans_enter_too_deep(struct thread *thread)
{
    /* Earlier ones may have ended on other threads. Once the path is found, they matter no more. */
    if (thread_path(thread) != PATH_LOST)
        thread->spans_too_deep = 0;
    thread->spans_too_deep++;
    thread->top->cells.row.inner_path = PATH_LOST;
}

void open_spans_leave_too_deep(struct thread *thread)
{
    if (!thread->spans_too_deep)
        return;
    thread->spans_too_deep--;
    if (thread->spans_too_deep)
        return;
    thread->bottom->cells.row.inner_path = 0;
    renew_paths(thread, thread->bottom);
}

void open_spans_close(struct thread *thread, struct frame *frame)
{
    bool was_mark = is_mark(&frame->slot);
    uint32_t path = thread_quick_path(thread);

    shm_slot_close(&frame->slot);
    /* The quick end would leave the top on the free frame. */
    if (frame != thread->top)
        frame[1].cells.timer = &cells_none;
    if (!was_mark)
        renew_paths(thread, frame - 1);
    for (; thread->top != thread->bottom && !thread->top->slot.id; thread->top--) {
        if (is_mark(&thread->top->slot))
            thread->label_words = first_label_word(&thread->top->slot);
    }
    /* A mark's end changes no path, not even one that a span with no slot has made lost. */
    if (was_mark)
        thread->top->cells.row.inner_path = path;
}

uint64_t open_spans_enter(struct thread *thread, telem_context context, shm_ref lender)
{
    if (thread_need_stack(thread) && open_spans_make_room(thread, 0))
        return open_spans_push_entry(thread, context, lender);
    open_spans_enter_too_deep(thread);
    return open_spans_id_without_frame(thread);
}
