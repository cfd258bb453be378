/* Turns the steps of an execution, and its readings, into figures and a timeline. */
#ifndef ADAPTERS_VULKAN_REPLAY_H
#define ADAPTERS_VULKAN_REPLAY_H

#include "vulkan/submitted.h"

enum outcome {
    OUTCOME_DONE,
    OUTCOME_LOST,     /* its readings never came */
    OUTCOME_ABANDONED /* the process ends, and nobody has waited for it */
};

/* With process_lock() held. */
void replay_execution(struct device *device, struct queue *queue, const struct execution *execution,
                      enum outcome outcome);

/* As work_count_bytes(), but TELEM_UNKNOWN, for an image's format, is a cause of loss. */
void transfer_count_bytes(enum transfer kind, uint64_t bytes, uint64_t path);

void labels_free(struct labels *labels);

#endif
