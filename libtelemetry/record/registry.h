/* Metrics and kernels by identity and by id. A fork inherits them, and places them anew. */
#ifndef RECORD_REGISTRY_H
#define RECORD_REGISTRY_H

#include "process.h"

/* Before the segment is made. Returns 0 or -errno. Needs the lock. */
int registry_prepare(struct process *process);

/* Puts the descriptors of the parent's metrics into the new segment. Needs the lock. */
void registry_place_inherited(struct process *process);

/* These return the id, or 0 with the cause counted. They take the lock only for something new. */
uint32_t registry_metric(struct process *process, enum shm_kind kind, const char *name,
                         const telem_metric_options *given);

/* `parts` are the name, the precision or NULL, the shape keys, the tuning keys, and room for
 * labels. */
#define REGISTRY_KERNEL_HEAD 2
#define REGISTRY_KERNEL_PARTS (REGISTRY_KERNEL_HEAD + 3 * TELEM_MAX_KEYS)
uint32_t registry_kernel(struct process *process, const char **parts, size_t shape_count,
                         size_t tuning_count, const telem_metric_options *given);

/*
 * An op's keys are dim0, dim1 and so on. `dtype` may be NULL, and `rank` is TELEM_MAX_KEYS at most.
 */
uint32_t registry_op(struct process *process, const char *name, const char *dtype, size_t rank);

/*
 * Returns `id`, which the program is about to get as a handle. Nobody will see what it records on
 * the zero handle, so then the cause that was just counted holds for good, in forks too.
 */
uint32_t registry_hand_out(struct process *process, uint32_t id);

/* A metric's descriptor; NULL only in a fork that had no space for it. */
static inline struct shm_metric *registry_descriptor(const struct process *process, uint32_t id)
{
    /* Acquire, both: neither the table nor the descriptor may be seen half made. */
    struct shm_metric **descriptors = load_acquire(&process->descriptors);

    return load_acquire(&descriptors[id]);
}

/* Fills `labels`, of TELEM_MAX_KEYS, with those of a metric, and returns their number. */
size_t registry_labels(const struct process *process, uint32_t id, telem_label *labels);

#endif
