/* CUDA kernels: their names, who submitted them, and their launches. */
#ifndef ADAPTERS_CUPTI_KERNELS_H
#define ADAPTERS_CUPTI_KERNELS_H

#include <cupti.h>

/* On the launching thread. `symbol` is the mangled name, or NULL if the call has none. */
void kernels_submitted(const char *symbol, uint32_t correlation_id);

void kernels_record(const CUpti_ActivityKernel9 *record);

#endif
