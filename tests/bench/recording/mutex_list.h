/* The plain way to keep launches: copy every string, and hold the newest 64 under a mutex. */
#ifndef BENCH_MUTEX_LIST_H
#define BENCH_MUTEX_LIST_H

#include <telemetry/types.h>

void mutex_list_record(const char *kernel, const char *precision, const telem_value *shape,
                       size_t shape_count, const telem_value *tuning, size_t tuning_count);

/* The first shape value of the newest launch. */
uint64_t mutex_list_newest_value(void);

#endif
