/* The durations that go in, and the figures that come back. */
#include <math.h>
#include <stdlib.h>

#include "recording.h"

uint64_t durations[DURATION_COUNT];

void draw_durations(void)
{
    unsigned short seed[3] = {1, 2, 3};

    for (size_t i = 0; i < DURATION_COUNT; i++)
        durations[i] = (uint64_t)(1000 * exp2(20 * erand48(seed)));
}

uint64_t figure_in(const telem_snapshot *snapshot, telem_kind kind, const char *name)
{
    const telem_metric *metric = kind == TELEM_KIND_KERNEL
                                     ? telem_snapshot_find_kernel(snapshot, name, "f32")
                                     : telem_snapshot_find(snapshot, kind, name, NULL, 0);

    bench_check(metric, "the snapshot has every metric");
    return kind == TELEM_KIND_COUNTER ? metric->value : metric->count;
}

uint64_t read_back(telem_kind kind, const char *name)
{
    telem_snapshot *snapshot = bench_snapshot_self();
    uint64_t figure = figure_in(snapshot, kind, name);

    telem_snapshot_free(snapshot);
    return figure;
}
