#include "space.h"

#include "clock.h"

#define REFUSAL_NS 100000000

void *space_lacks(struct process *process, enum shm_error cause)
{
    process_error(process, cause);
    store_relaxed(&process->refusal, cause);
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

void *space_alloc(struct process *process, size_t bytes, size_t alignment)
{
    uint64_t start = space_align(process->top, alignment);
    uint64_t end = start + space_align(bytes, alignment);

    if (end > process->file.size)
        return space_lacks(process, SHM_ERROR_SEGMENT_FULL);
    if (file_claim(&process->file, end) != 0)
        return space_lacks(process, SHM_ERROR_NO_SPACE);
    process->top = end;
    return (char *)process->header + start;
}
