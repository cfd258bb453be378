#include "space.h"

#include "clock.h"

#define REFUSAL_NS 100000000

void *space_lacks(struct process *process, enum shm_error cause)
{
    process_error(process, cause);
    store_relaxed(&process->refusal, (uint8_t)cause);
    return NULL;
}

void space_refuse_names(struct process *process)
{
    store_relaxed(&process->refusing_until_ns, clock_read(CLOCK_MONOTONIC_COARSE) + REFUSAL_NS);
}

bool space_refuses_names(struct process *process)
{
    uint64_t until_ns = load_relaxed(&process->refusing_until_ns);

    if (!until_ns || clock_read(CLOCK_MONOTONIC_COARSE) >= until_ns)
        return false;
    process_error(process, load_relaxed(&process->refusal));
    return true;
}

/* What a claim must leave: of the segment, and of the file system's reserve. */
struct margin {
    unsigned segment_sixteenths;
    unsigned reserve_percent;
};

static void *take(struct process *process, size_t bytes, size_t alignment, struct margin margin,
                  int *result)
{
    uint64_t start = space_align(process->top, alignment);
    uint64_t end = start + space_align(bytes, alignment);
    uint64_t limit = process->file.size / 16 * (16 - margin.segment_sixteenths);

    *result = end > limit ? -EFBIG : file_claim(&process->file, end, margin.reserve_percent);
    if (*result != 0)
        return NULL;
    process->top = end;
    return process->file.mapping.newest + start;
}

static enum shm_error cause_of(int failure)
{
    switch (failure) {
    case -EFBIG:
        return SHM_ERROR_SEGMENT_FULL;
    case -ENOMEM:
    case -EAGAIN:
        return SHM_ERROR_NO_MEMORY;
    case -ENOSPC:
    case -EDQUOT:
        return SHM_ERROR_NO_SPACE;
    default:
        return SHM_ERROR_NOT_PERMITTED;
    }
}

void *space_alloc(struct process *process, size_t bytes, size_t alignment)
{
    int result;
    void *memory = take(process, bytes, alignment, (struct margin){0, 100}, &result);

    if (memory)
        return memory;
    process->space_failure = result;
    return space_lacks(process, cause_of(result));
}

void *space_alloc_for_path(struct process *process, size_t bytes, size_t alignment)
{
    return take(process, bytes, alignment, (struct margin){2, 150}, &(int){0});
}

void *space_alloc_for_shape(struct process *process, size_t bytes, size_t alignment)
{
    return take(process, bytes, alignment, (struct margin){3, 175}, &(int){0});
}

void *space_alloc_for_ring(struct process *process, size_t bytes, size_t alignment)
{
    return take(process, bytes, alignment, (struct margin){4, 200}, &(int){0});
}
