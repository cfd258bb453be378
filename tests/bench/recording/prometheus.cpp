#include <prometheus/histogram.h>

#include "prometheus.h"
#include "recording.h"

static prometheus::Histogram::BucketBoundaries boundaries()
{
    prometheus::Histogram::BucketBoundaries bounds;

    for (int power = 1; power < 20; power++)
        bounds.push_back(1000 << power);
    return bounds;
}

static prometheus::Histogram histogram(boundaries());

void loop_observe(uint64_t count)
{
    REPEAT (i, count)
        histogram.Observe(static_cast<double>(durations[i % DURATION_COUNT]));
}

uint64_t observed_count()
{
    return histogram.Collect().histogram.sample_count;
}
