/* Intel's unified shared memory, through which oneDNN, OpenVINO and SYCL move their data. */
#ifndef ADAPTERS_OPENCL_USM_H
#define ADAPTERS_OPENCL_USM_H

#include "opencl/words.h"

word_hook usm_allocate_on_device, usm_allocate_shared, usm_allocate_on_host, usm_free;
word_hook usm_set_argument, usm_copy, usm_fill, usm_set_bytes;

#endif
