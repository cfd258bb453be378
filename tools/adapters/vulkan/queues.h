/* The program's queues, and its submissions to them. */
#ifndef ADAPTERS_VULKAN_QUEUES_H
#define ADAPTERS_VULKAN_QUEUES_H

#include "vulkan/submitted.h"

/* NULL if there was no memory to track it. */
struct queue *queue_of(struct device *device, VkQueue handle);
void queues_destroy(struct device *device);

#endif
