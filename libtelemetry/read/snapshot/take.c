/*
 * A snapshot reads each process's state, then each one's baseline of the window, and then passes
 * over each segment once, summing its lanes' cells into lifetime totals. Those totals stay in the
 * snapshot as a part. figures.c subtracts the baselines and merges the processes.
 */
#include "take.h"

#include <stdlib.h>
#include <string.h>

#include "../attach/segment_state.h"
#include "../base/error.h"
#include "../decode/reading.h"
#include "figures.h"

/* A segment whose window has been opened. */
struct opened {
    struct segment *segment;
    struct window window; /* until its part has it */
    struct totals baseline;
};

static int read_segment(void *context)
{
    struct reading *reading = context;

    if (!cells_read(reading) || !threads_read(reading))
        return segment_failure(reading->segment);
    totals_seal(&reading->part->totals);
    return 0;
}

/* Counts of events never fall, so one that is below its baseline has been overwritten. */
static bool has_advanced(const struct totals *now, const struct totals *before, bool with_rows)
{
    bool advanced = now->head.metric_count >= before->head.metric_count &&
                    now->head.lane_count >= before->head.lane_count;

    for (size_t i = 0; advanced && i < before->head.lane_count; i++)
        advanced = now->lanes[i].launches >= before->lanes[i].launches &&
                   now->lanes[i].submissions >= before->lanes[i].submissions;
    for (size_t i = 0; advanced && i < before->head.metric_count; i++)
        advanced = now->metrics[i].tally.timed_count >= before->metrics[i].tally.timed_count;
    for (size_t i = 0; advanced && with_rows && i < before->row_count; i++)
        advanced = i < now->row_count && now->rows[i].timed_count >= before->rows[i].timed_count;
    return advanced;
}

/* The state before the figures, so that those of a process that is reported as ended are final. */
static int update_processes(const struct take *take, telem_error *error)
{
    int status = 0;

    /* A saved copy stays as the reader's last refresh found it. */
    for (size_t i = 0; !status && i < take->count; i++) {
        if (!take->segments[i]->process.saved)
            status = segment_update(take->segments[i], error);
    }
    return status;
}

/* The baselines before the figures, which must not be older. */
static int open_windows(const struct take *take, telem_snapshot *snapshot, struct opened *opened,
                        size_t *count, telem_error *error)
{
    const struct window_request request = {take->window, take->window_file, take->use};

    for (size_t i = 0; i < take->count; i++) {
        struct opened *next = &opened[*count];
        int status = 0;

        *next = (struct opened){.segment = take->segments[i]};
        if (take->window)
            status = window_open(&next->window, next->segment, &request, &snapshot->arena,
                                 &next->baseline, error);

        bool is_left_out = status == -ESTALE && take->note_segment;
        if (!is_left_out)
            ++*count;
        if (status && !is_left_out)
            return status;
        if (take->note_segment)
            take->note_segment(take->context, next->segment, is_left_out);
    }
    return 0;
}

/* A process that has ended is read whole, since a kill may leave its buckets ahead of its count. */
static const struct totals *earlier_totals(const telem_snapshot *earlier,
                                           const struct segment *segment)
{
    if (!earlier || earlier->parts.count != 1 || segment->process.state != TELEM_STATE_RUNNING)
        return &totals_none;

    const struct part *part = earlier->parts.items;
    return part->catalog == segment->catalog ? &part->totals : &totals_none;
}

static int take_part(const struct take *take, telem_snapshot *snapshot, size_t index,
                     struct opened *opened, telem_error *error)
{
    struct segment *segment = opened->segment;
    const struct totals *baseline = &opened->baseline;
    struct part *part = (struct part *)snapshot->parts.items + index;
    struct reading reading = {.segment = segment,
                              .scratch = take->scratch,
                              .from = baseline,
                              .earlier = earlier_totals(take->earlier, segment),
                              .detail = snapshot->detail,
                              .index = (uint32_t)index,
                              .process = (telem_process *)snapshot->processes.items + index,
                              .part = part,
                              .arena = &snapshot->arena,
                              .launches = &snapshot->launches,
                              .submissions = &snapshot->submissions,
                              .open_spans = &snapshot->open_spans,
                              .threads = &snapshot->threads};

    part->catalog = catalog_hold(segment->catalog);
    part->hides_gauges = take->flags & TELEM_TAKE_NO_GAUGES;
    part->window = opened->window;
    opened->window = (struct window){0};
    part->window_start_ns =
        baseline->words.count ? baseline->head.time_ns : segment->process.start_ns;
    *reading.process = segment->process;
    if (take->window)
        reading.process->window_sequence = part->window.header.sequence;

    int status = segment_guarded(segment, read_segment, &reading, error);
    if (!status && take->use != WINDOW_DISCARD &&
        !has_advanced(&part->totals, baseline, snapshot->detail.rows))
        return FAIL(error, -EBADMSG,
                    "%s is damaged: it holds less than at the last reset of window '%.200s'",
                    segment->process.path, take->window);
    return status;
}

static int take_parts(const struct take *take, telem_snapshot *snapshot, struct opened *opened,
                      size_t count, telem_error *error)
{
    size_t *order = arena_alloc(&snapshot->arena, count, sizeof(*order));
    struct interval *intervals = arena_alloc(&snapshot->arena, count, sizeof(*intervals));
    telem_process *processes = list_extend(&snapshot->processes, count, sizeof(*processes));
    struct part *parts = list_extend(&snapshot->parts, count, sizeof(*parts));
    int status = 0;

    if (parts)
        memset(parts, 0, count * sizeof(*parts));
    if (!order || !intervals || !processes || !parts)
        return fail_memory(error);
    for (size_t i = 0; i < count; i++)
        processes[i] = opened[i].segment->process;
    snapshot_order_processes(processes, count, order);
    for (size_t i = 0; !status && i < count; i++) {
        intervals[i] = (struct interval){&parts[i], &opened[order[i]].baseline};
        status = take_part(take, snapshot, i, &opened[order[i]], error);
        /* Thousands of copies would otherwise all count as the reader's memory. */
        if (processes[i].joined.source)
            segment_forget_pages(opened[order[i]].segment);
    }
    if (!status && take->use != WINDOW_DISCARD && !figures_fill(snapshot, intervals))
        return fail_memory(error);
    return status;
}

static struct detail detail_for(unsigned flags)
{
    struct detail detail = {.threads = !(flags & TELEM_TAKE_FIGURES_ONLY),
                            .rows = !(flags & (TELEM_TAKE_NO_ROWS | TELEM_TAKE_NO_KERNELS)),
                            .skips_kernels = flags & TELEM_TAKE_NO_KERNELS};

    detail.counts_events = detail.threads && !(flags & TELEM_TAKE_NO_EVENTS);
    detail.lists_events = detail.counts_events && !(flags & TELEM_TAKE_NO_LAUNCHES);
    return detail;
}

int take_snapshot(const struct take *take, telem_snapshot *snapshot, telem_error *error)
{
    size_t count = 0;

    snapshot->taken = true;
    snapshot->defers_kernels = take->flags & (TELEM_TAKE_FOR_SUM | TELEM_TAKE_NO_KERNELS);
    snapshot->detail = detail_for(take->flags);
    if (take->window) {
        snapshot->summary.window = arena_text(&snapshot->arena, take->window, strlen(take->window));
        if (!snapshot->summary.window)
            return fail_memory(error);
    }

    struct opened *opened = malloc((take->count + 1) * sizeof(*opened));
    int status = opened ? update_processes(take, error) : fail_memory(error);
    if (!status)
        status = open_windows(take, snapshot, opened, &count, error);
    if (!status && take->count_missing)
        status = take->count_missing(take->context, snapshot, error);
    if (!status)
        status = take_parts(take, snapshot, opened, count, error);
    if (!status)
        snapshot_finish(snapshot);
    for (size_t i = 0; i < count; i++) {
        window_close(&opened[i].window);
        free(opened[i].baseline.words.items);
    }
    free(opened);
    return status;
}
