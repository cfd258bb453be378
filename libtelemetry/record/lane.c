/* The parts of a lane that are made at their first use. */
#include "space.h"
#include "thread.h"

#define SPARE_BYTES 512

static void *claim(struct thread *thread, size_t bytes, enum thread_lack lack)
{
    void *memory = NULL;

    if (!(thread->lacks & lack) && process_lock(thread->process)) {
        memory = space_alloc(thread->process, bytes, SHM_CACHE_LINE);
        process_unlock(thread->process);
    }
    if (!memory)
        thread->lacks |= lack;
    return memory;
}

void *thread_alloc(struct thread *thread, size_t bytes, size_t alignment)
{
    size_t padding = -(uintptr_t)thread->spare & (alignment - 1);

    if (padding + bytes > thread->spare_bytes) {
        char *spare = claim(thread, SPARE_BYTES, LACKS_CELLS);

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

static uint32_t ring_capacity(uint64_t bytes, uint32_t longest)
{
    uint32_t capacity = 1;

    while (capacity < 2 * longest || capacity * SHM_WORD < bytes)
        capacity *= 2;
    return capacity;
}

/* `before` bytes of the same claim precede the words that it returns. */
static uint64_t *make_ring(struct thread *thread, struct shm_ring *ring, uint64_t bytes,
                           uint32_t longest, size_t before, enum thread_lack lack)
{
    uint32_t capacity = ring_capacity(bytes, longest);
    char *memory = claim(thread, before + ((size_t)capacity + longest) * SHM_WORD, lack);

    if (!memory)
        return NULL;
    store_relaxed(&ring->capacity, capacity);
    store_relaxed(&ring->longest, longest);
    /* Release: a reader that sees the ring must find its sizes. */
    store_release(&ring->words, space_ref(thread->header, memory + before));
    return (uint64_t *)(memory + before);
}

bool thread_need_launch_ring(struct thread *thread)
{
    if (!thread->launch_words)
        thread->launch_words = make_ring(thread, &thread->lane->launches,
                                         thread->process->settings.options.launch_ring_bytes,
                                         SHM_LONGEST_LAUNCH, 0, LACKS_LAUNCH_RING);
    return thread->launch_words != NULL;
}

bool thread_need_record_ring(struct thread *thread)
{
    if (thread->record_words)
        return true;

    const telem_options *options = &thread->process->settings.options;
    size_t slot_count = options->max_span_depth + 1;

    thread->record_words =
        make_ring(thread, &thread->lane->records, options->record_ring_bytes, SHM_LONGEST_RECORD,
                  slot_count * sizeof(struct shm_slot), LACKS_RECORD_RING);
    if (!thread->record_words)
        return false;
    thread->top = thread->bottom = (struct shm_slot *)thread->record_words - slot_count;
    thread->limit = thread->bottom + options->max_span_depth;
    store_relaxed(&thread->lane->stack_depth, (uint32_t)options->max_span_depth);
    /* Release: a reader that sees the stack must find its depth. */
    store_release(&thread->lane->stack, space_ref(thread->header, thread->bottom + 1));
    return true;
}

bool thread_need_labels(struct thread *thread)
{
    if (thread->labels)
        return true;
    thread->labels = claim(thread, SHM_LABEL_WORDS * SHM_WORD, LACKS_LABELS);
    /* Release: a reader that sees the labels must find them below the high-water mark. */
    if (thread->labels)
        store_release(&thread->lane->labels, space_ref(thread->header, thread->labels));
    return thread->labels != NULL;
}
