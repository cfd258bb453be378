#include "space.h"

void *space_alloc(struct process *process, size_t bytes, size_t alignment)
{
    uint64_t start = space_align(process->top, alignment);
    uint64_t end = start + space_align(bytes, alignment);

    if (end > process->file.size) {
        process_error(process, SHM_ERROR_SEGMENT_FULL);
        return NULL;
    }
    if (file_claim(&process->file, end) != 0) {
        process_error(process, SHM_ERROR_NO_SPACE);
        return NULL;
    }
    process->top = end;
    return (char *)process->header + start;
}
