/* A prometheus-cpp histogram of 20 buckets, one for each power of two in `durations`. */
#ifndef BENCH_PROMETHEUS_H
#define BENCH_PROMETHEUS_H

#include <telemetry/types.h>

TELEM_BEGIN_DECLS

void loop_observe(uint64_t count);
uint64_t observed_count(void);

TELEM_END_DECLS

#endif
