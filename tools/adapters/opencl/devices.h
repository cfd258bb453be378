/* The devices that the program uses. */
#ifndef ADAPTERS_OPENCL_DEVICES_H
#define ADAPTERS_OPENCL_DEVICES_H

#include "common/work.h"
#include "opencl/dispatch.h"

/*
 * Its number is its place in its platform, or the next free one after that. A sub-device counts as
 * its parent. NULL without memory.
 */
struct adapter_device *device_find(cl_device_id id);

/* The number of the context's first device. */
uint32_t device_number_of_context(cl_context context);

#endif
