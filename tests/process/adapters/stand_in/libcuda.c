/* All that the adapter asks of libcuda.so.1. $STAND_IN_DRIVER is its version. */
#include <stdlib.h>

#include <cuda.h>

CUresult cuDriverGetVersion(int *driverVersion)
{
    const char *text = getenv("STAND_IN_DRIVER");

    *driverVersion = text ? (int)strtol(text, NULL, 10) : 13000;
    return CUDA_SUCCESS;
}
