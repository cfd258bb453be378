/* Handing out the segment's bytes. */
#ifndef RECORD_SPACE_H
#define RECORD_SPACE_H

#include "process.h"

/* Zeroed, backed bytes at a power-of-two `alignment`, or NULL with the cause counted. Needs the
 * lock. */
void *space_alloc(struct process *process, size_t bytes, size_t alignment);

/*
 * The same for what gives way before totals do, in the file system and in the segment: rings first,
 * then rows by shape, then rows by span and the slots of detached spans. They count nothing.
 */
void *space_alloc_for_ring(struct process *process, size_t bytes, size_t alignment);
void *space_alloc_for_shape(struct process *process, size_t bytes, size_t alignment);
void *space_alloc_for_path(struct process *process, size_t bytes, size_t alignment);

/* Why space_alloc() last failed, as -errno; -ENOMEM if it never has. Needs the lock. */
static inline int space_errno(const struct process *process)
{
    return process->space_failure ? process->space_failure : -ENOMEM;
}

/* Counts `cause`, remembers it for space_refuses_names(), and returns NULL. */
void *space_lacks(struct process *process, enum shm_error cause);

/*
 * A name that could not be registered tends to come again with every launch. So for a moment after
 * this, which needs the lock, new names fail without the lock and without a system call.
 */
void space_refuse_names(struct process *process);

/* Whether that moment lasts. If so it counts the cause again. */
bool space_refuses_names(struct process *process);

static inline shm_ref space_ref(const struct process *process, const void *object)
{
    return (shm_ref)(mapping_offset(&process->file.mapping, object) / SHM_WORD);
}

static inline void *space_at(const struct process *process, shm_ref ref)
{
    return mapping_newest(&process->file.mapping) + shm_offset(ref);
}

static inline size_t space_align(size_t offset, size_t alignment)
{
    return (offset + alignment - 1) & -alignment;
}

#endif
