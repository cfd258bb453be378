/* One snapshot from several that were taken. */
#include "../base/error.h"
#include "figures.h"

/* Gathers the processes and parts as they come. */
static int gather(telem_snapshot *sum, const telem_snapshot *added, telem_error *error)
{
    if (!added->taken || added->summary.window || added->filtered || added->detail.skips_kernels)
        return FAIL(
            error, -EINVAL,
            "only snapshots that were taken with no window, and not filtered, can be summed");
    sum->detail.rows &= added->detail.rows;
    if (!snapshot_borrow(sum, added) ||
        !list_append_all(&sum->processes, &added->processes, sizeof(telem_process)) ||
        !list_append_all(&sum->parts, &added->parts, sizeof(struct part)) ||
        !list_append_all(&sum->threads, &added->threads, sizeof(telem_thread)) ||
        !list_append_all(&sum->open_spans, &added->open_spans, sizeof(telem_open_span)))
        return fail_memory(error);
    return 0;
}

static bool fill(telem_snapshot *sum)
{
    size_t count = sum->processes.count;
    size_t *order = arena_alloc(&sum->arena, count, sizeof(*order));
    struct interval *intervals = arena_alloc(&sum->arena, count, sizeof(*intervals));
    const telem_process *processes =
        arena_copy(&sum->arena, sum->processes.items, count, sizeof(*processes));
    const struct part *parts = arena_copy(&sum->arena, sum->parts.items, count, sizeof(*parts));

    if (!order || !intervals || !processes || !parts)
        return false;
    snapshot_order_processes(processes, count, order);
    for (size_t i = 0; i < count; i++) {
        ((telem_process *)sum->processes.items)[i] = processes[order[i]];
        ((struct part *)sum->parts.items)[i] = parts[order[i]];
        intervals[i] = (struct interval){&parts[order[i]], &totals_none};
    }
    return figures_fill(sum, intervals);
}

telem_snapshot *telem_snapshot_sum(const telem_snapshot *const *snapshots, size_t count,
                                   uint64_t dropped_processes, telem_error *error)
{
    telem_snapshot *sum = snapshot_new();
    int status = 0;

    if (!sum) {
        fail_memory(error);
        return NULL;
    }
    sum->taken = true;
    sum->detail.rows = true;
    sum->summary.dropped_processes = dropped_processes;
    for (size_t i = 0; !status && i < count; i++)
        status = gather(sum, snapshots[i], error);
    if (!status && !fill(sum))
        status = fail_memory(error);
    if (status) {
        telem_snapshot_free(sum);
        return NULL;
    }
    snapshot_finish(sum);
    return sum;
}
