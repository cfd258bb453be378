/* A snapshot of figures that something else measured. */
#include <string.h>

#include "../base/error.h"
#include "../metric/metric.h"
#include "incomplete.h"
#include "snapshot.h"

static int add_gauge(telem_snapshot *snapshot, const char *name, double level, telem_error *error)
{
    telem_metric gauge = METRIC_EMPTY(TELEM_KIND_GAUGE);

    if (!name || !*name)
        return FAIL(error, -EINVAL, "a gauge has no name");
    gauge.name = arena_text(&snapshot->arena, name, strlen(name));
    gauge.level = level;
    if (!gauge.name || !list_append(&snapshot->metrics, &gauge, sizeof(gauge)))
        return fail_memory(error);
    return 0;
}

static int sort_gauges(telem_snapshot *snapshot, telem_error *error)
{
    list_sort(&snapshot->metrics, sizeof(telem_metric), metrics_order);

    const telem_metric *gauges = snapshot->metrics.items;
    for (size_t i = 1; i < snapshot->metrics.count; i++) {
        if (strcmp(gauges[i - 1].name, gauges[i].name) == 0)
            return FAIL(error, -EINVAL, "'%.200s' is listed twice; keep one of them",
                        gauges[i].name);
    }
    return 0;
}

static int set_cause(telem_snapshot *snapshot, const char *name, telem_error *error)
{
    if (name) {
        telem_cause cause = {.name = arena_text(&snapshot->arena, name, strlen(name))};

        if (!cause.name || !list_append(&snapshot->incomplete, &cause, sizeof(cause)))
            return fail_memory(error);
    }
    return incomplete_from_sums(snapshot, name != NULL) ? 0 : fail_memory(error);
}

telem_snapshot *telem_snapshot_from_gauges(const char *const *names, const double *levels,
                                           size_t count, const char *incomplete, telem_error *error)
{
    telem_snapshot *snapshot = snapshot_new();
    int status = snapshot ? 0 : fail_memory(error);

    for (size_t i = 0; !status && i < count; i++)
        status = add_gauge(snapshot, names[i], levels[i], error);
    if (!status)
        status = sort_gauges(snapshot, error);
    if (!status)
        status = set_cause(snapshot, incomplete, error);
    if (status) {
        telem_snapshot_free(snapshot);
        return NULL;
    }
    snapshot_finish(snapshot);
    return snapshot;
}
