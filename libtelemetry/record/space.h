/* Handing out the segment's bytes. */
#ifndef RECORD_SPACE_H
#define RECORD_SPACE_H

#include "process.h"

/* Zeroed, backed bytes at a power-of-two `alignment`, or NULL with the cause counted. Needs the
 * lock. */
void *space_alloc(struct process *process, size_t bytes, size_t alignment);

static inline shm_ref space_ref(const struct shm_header *header, const void *object)
{
    return (shm_ref)((size_t)((const char *)object - (const char *)header) / SHM_WORD);
}

static inline void *space_at(struct shm_header *header, shm_ref ref)
{
    return (char *)header + shm_offset(ref);
}

static inline size_t space_align(size_t offset, size_t alignment)
{
    return (offset + alignment - 1) & -alignment;
}

#endif
