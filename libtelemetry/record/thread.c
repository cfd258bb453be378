#include "thread.h"

#include "space.h"

#define SPARE_BYTES 512
#define LACKS_TIMELINE (LACKS_LAUNCH_RING | LACKS_RECORD_RING | LACKS_LABELS)

/* Never written, so it takes up no memory. */
static struct {
    struct thread thread;
    void *cells[MAX_METRICS_LIMIT + 1];
} laneless;

TELEM_EXPORT THREAD_LOCAL void **telem_cells_v2 = laneless.cells;

void thread_switch_off(void)
{
    store_relaxed(&laneless.thread.off, &laneless);
}

void thread_leave_lane(void)
{
    telem_cells_v2 = laneless.cells;
}

shm_ref thread_ref(struct thread *thread, const void *object)
{
    thread->segment = space_at(thread->process, 0);
    return space_ref(thread->process, object);
}

void thread_lack(struct thread *thread, enum thread_lack lack)
{
    thread->lacks |= lack;
    if (lack == LACKS_CELLS)
        thread->lack_cause = process_last_error;
}

void *thread_claim(struct thread *thread, size_t bytes, enum thread_lack lack)
{
    struct process *process = thread->process;
    void *memory;

    if (thread->lacks & lack)
        return NULL;
    if (!process_lock(process)) {
        /* The next use may not be a nested one. But a ring cannot skip a launch. */
        thread->lacks |= lack & LACKS_LAUNCH_RING;
        return NULL;
    }
    if (lack & LACKS_TIMELINE)
        memory = space_alloc_for_ring(process, bytes, SHM_CACHE_LINE);
    else if (lack == LACKS_SHAPES)
        memory = space_alloc_for_shape(process, bytes, SHM_CACHE_LINE);
    else if (lack == LACKS_PATHS)
        memory = space_alloc_for_path(process, bytes, SHM_CACHE_LINE);
    else
        memory = space_alloc(process, bytes, SHM_CACHE_LINE);
    process_unlock(process);
    if (!memory && lack & LACKS_TIMELINE)
        process_error(process, SHM_ERROR_NO_RING);
    if (!memory)
        thread_lack(thread, lack);
    return memory;
}

void *thread_alloc(struct thread *thread, size_t bytes, size_t alignment, enum thread_lack lack)
{
    size_t padding = -(uintptr_t)thread->spare & (alignment - 1);

    if (padding + bytes > thread->spare_bytes) {
        char *spare = thread_claim(thread, SPARE_BYTES, lack);

        if (!spare)
            return NULL;
        thread->spare = spare;
        thread->spare_bytes = SPARE_BYTES;
        padding = 0;
    }
    thread->spare += padding + bytes;
    thread->spare_bytes -= padding + bytes;
    return thread->spare - bytes;
}

shm_ref thread_link_cell(struct thread *thread, struct shm_cell *cell, uint32_t id)
{
    shm_ref ref = thread_ref(thread, cell);

    *cell = (struct shm_cell){thread->lane->cells, id};
    /* Release: a reader that sees the cell must find its metric and its link. */
    store_release(&thread->lane->cells, ref);
    return ref;
}

uint32_t *thread_reach(struct thread *thread, struct array *array, uint32_t index,
                       enum thread_lack lack)
{
    if (index < array->count)
        return &array->items[index];
    if (thread->lacks & lack || !process_lock(thread->process))
        return NULL;

    uint32_t *place = array_reach(thread->process, array, index);

    process_unlock(thread->process);
    if (!place)
        thread_lack(thread, lack);
    return place;
}

bool thread_need_stack(struct thread *thread)
{
    if (thread->limit != thread->bottom)
        return true;

    uint64_t depth = thread->process->settings.options.max_span_depth;
    struct frame *frames = thread_claim(thread, (depth + 1) * sizeof *frames, LACKS_STACK);

    if (!frames)
        return false;
    frames[0] = thread->no_stack;
    thread->top = thread->bottom = frames;
    thread->limit = frames + depth;
    store_relaxed(&thread->lane->stack_depth, (uint16_t)depth);
    store_relaxed(&thread->lane->slot_padding, shm_words(sizeof *frames - sizeof frames->slot));
    /* Release: a reader that sees the stack must find its depth. */
    store_release(&thread->lane->stack, thread_ref(thread, frames + 1));
    return true;
}

bool thread_need_labels(struct thread *thread)
{
    if (thread->labels)
        return true;
    thread->labels = thread_claim(thread, SHM_LABEL_WORDS * SHM_WORD, LACKS_LABELS);
    /* Release: a reader that sees the labels must find them below the high-water mark. */
    if (thread->labels)
        store_release(&thread->lane->labels, thread_ref(thread, thread->labels));
    return thread->labels != NULL;
}
