/* The lives and sizes of buffers, images and shared virtual memory. */
#ifndef ADAPTERS_OPENCL_MEMORY_H
#define ADAPTERS_OPENCL_MEMORY_H

#include <stdbool.h>
#include <stdint.h>

#include "common/mappings.h"
#include "opencl/dispatch.h"

/* For memory that kernels take by its address. `pointer` may be NULL. */
enum residence { ON_DEVICE, ON_HOST };
void memory_allocated(cl_context context, const void *pointer, size_t size,
                      enum residence residence, unsigned hides);
void memory_freed(const void *pointer);
void memory_given_to_kernel(const void *pointer);

/* Kernels may use memory of the host's, and nothing will say when that ends. */
void memory_shared_for_good(void);

enum transfer memory_direction(const void *target, const void *source);

/* The cells of a region, which are bytes in a buffer. */
static inline uint64_t region_cells(const size_t region[3])
{
    return (uint64_t)region[0] * region[1] * region[2];
}

uint64_t image_region_bytes(cl_mem image, const size_t region[3]);

#endif
