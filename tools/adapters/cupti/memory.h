/* What is known of an address, from the calls that pin, manage and map memory. */
#ifndef ADAPTERS_CUPTI_MEMORY_H
#define ADAPTERS_CUPTI_MEMORY_H

#include "cupti/library.h"

/* In the order of how much a copy with such an end makes the host wait. */
enum place { PLACE_DEVICE, PLACE_PINNED, PLACE_PAGEABLE };

/* `type` is what the copy calls this end: the host, a device, or unified for either. */
enum place memory_place(CUmemorytype type, uint64_t address);

/* Memory that the host can touch and that is not pageable. */
void memory_pinned(uint64_t address, uint64_t bytes);
void memory_managed(uint64_t address, uint64_t bytes);
void memory_freed(uint64_t address);

/*
 * This thread has asked that kernels may use the pinned block. From then on it hides bytes, as
 * managed memory always does, unless a library such as cuDNN or NCCL asked for its own sake.
 */
void memory_given_to_kernels(uint64_t address);

/* CUPTI has no records of the virtual-memory calls. Memory is live for as long as it is mapped. */
void memory_created(const cuMemCreate_params *call);
void memory_released(const cuMemRelease_params *call);
void memory_mapped(const cuMemMap_params *call);
void memory_unmapped(const cuMemUnmap_params *call);

#endif
