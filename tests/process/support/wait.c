#include "wait.h"

#include <time.h>
#include <unistd.h>

#define NS_PER_SECOND UINT64_C(1000000000)

uint64_t support_now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

bool support_keep_waiting(uint64_t start_ns)
{
    usleep(1000);
    return support_now_ns() - start_ns < 30 * NS_PER_SECOND;
}
