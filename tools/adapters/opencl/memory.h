/* The lives and sizes of buffers, images and shared virtual memory. */
#ifndef ADAPTERS_OPENCL_MEMORY_H
#define ADAPTERS_OPENCL_MEMORY_H

#include <stdbool.h>
#include <stdint.h>

#include "opencl/dispatch.h"

/* Whether `pointer` lies in an allocation from clSVMAlloc(). */
bool memory_is_svm(const void *pointer);

/* The cells of a region, which are bytes in a buffer. */
static inline uint64_t region_cells(const size_t region[3])
{
    return (uint64_t)region[0] * region[1] * region[2];
}

uint64_t image_region_bytes(cl_mem image, const size_t region[3]);

#endif
