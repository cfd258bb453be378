#include "opencl/dispatch.h"

#include <string.h>

cl_icd_dispatch next;

cl_int dispatch_answer(const void *answer, size_t size, size_t capacity, void *value,
                       size_t *size_ret)
{
    if (value && capacity < size)
        return CL_INVALID_VALUE;
    if (value && size)
        memcpy(value, answer, size);
    if (size_ret)
        *size_ret = size;
    return CL_SUCCESS;
}
