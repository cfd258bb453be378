/* The command buffers that were submitted and are not yet in the figures, in order, by queue. */
#ifndef ADAPTERS_VULKAN_EXECUTIONS_H
#define ADAPTERS_VULKAN_EXECUTIONS_H

#include "vulkan/submitted.h"

/* NULL without memory. With `may_add` false, no keeper may join the submission. */
struct execution *execution_new(struct commands *commands, bool may_add);

/* It will be untimed. Takes process_lock(). */
void execution_drop_spares(struct execution *execution);

/*
 * Before the driver has the submission: a wait on another thread may return before this thread's
 * call does. Empties `list`.
 */
void executions_add(struct device *device, struct queue *queue, struct executions *list);

/* Forgets the queue's last submission, which the driver refused. */
void executions_withdraw(struct device *device, struct queue *queue);

/* Takes over the step's label. `queue` may be NULL. */
void executions_add_label(struct queue *queue, struct step step);

/* Records those that are done. */
void executions_collect(struct device *device);

/* The same, after a call that returned `result`. If the device is lost, records them all. */
VkResult executions_collect_after(struct device *device, VkResult result);

/* The same, when the host has seen one of these queries, or this event, at index 0. */
void executions_collect_signalled(struct device *device, uint64_t object, uint32_t first,
                                  uint32_t count);

/* Records all of a queue that is idle, or with NULL of the whole device. */
void executions_settle(struct device *device, struct queue *idle);

/* Records all that refer to the buffer. With process_lock() held. */
void executions_release(struct commands *commands);

void executions_watch_exit(void);

#endif
