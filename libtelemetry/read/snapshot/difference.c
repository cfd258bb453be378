/*
 * What was recorded between two snapshots.
 *
 * Snapshots that were taken hold each process's lifetime totals. Those are subtracted process by
 * process, so resets in between are no bar. A job's past is the exception: a fold moves members
 * into it and numbers its metrics anew. So the earlier figures of all that such pasts now hold are
 * summed and subtracted from them by name, as one snapshot from JSON is from another.
 */
#include "../base/error.h"
#include "../metric/metric.h"
#include "by_name.h"
#include "figures.h"
#include "incomplete.h"
#include "pairing.h"

struct difference {
    telem_snapshot *result;
    const telem_snapshot *later;
    const telem_snapshot *earlier;
    struct pairing pairing;
};

static int fail_order(telem_error *error)
{
    return FAIL(error, -EINVAL, "the later snapshot was taken before the earlier one; swap them");
}

static bool copy_new_events(telem_snapshot *result, const telem_snapshot *later,
                            const struct interval *intervals)
{
    const struct listed_launch *launches = later->launches.items;
    const struct listed_submission *submissions = later->submissions.items;

    for (size_t i = 0; i < later->launches.count; i++) {
        const struct origin *origin = &launches[i].origin;

        if (origin->sequence >=
                totals_lane(intervals[origin->process].from, origin->lane).launches &&
            !list_append(&result->launches, &launches[i], sizeof(*launches)))
            return false;
    }
    for (size_t i = 0; i < later->submissions.count; i++) {
        const struct origin *origin = &submissions[i].origin;

        if (origin->sequence >=
                totals_lane(intervals[origin->process].from, origin->lane).submissions &&
            !list_append(&result->submissions, &submissions[i], sizeof(*submissions)))
            return false;
    }
    return true;
}

/* Leaves out of `result` what a filter took from `later`. */
static void hide_filtered(telem_snapshot *result, const telem_snapshot *later)
{
    telem_metric *metrics = result->metrics.items;
    uint64_t launches = 0;
    size_t kept = 0;

    for (size_t i = 0; i < result->metrics.count; i++) {
        if (!telem_snapshot_lookup(later, &metrics[i]))
            continue;
        launches += metrics[i].kind == TELEM_KIND_KERNEL ? metrics[i].count : 0;
        metrics[kept++] = metrics[i];
    }
    result->metrics.count = kept;
    if (result->detail.counts_events)
        result->summary.dropped_launches = saturating_subtract(launches, result->launches.count);
}

static void count_lost(telem_snapshot *result, uint64_t count)
{
    result->summary.dropped_processes = saturating_add(result->summary.dropped_processes, count);
}

/* Figures that fall short show a loss that no count of members did. */
static void count_shortfall(telem_snapshot *result, bool fell_short)
{
    if (fell_short && !result->summary.dropped_processes)
        result->summary.dropped_processes = 1;
}

/* The lifetime figures of those processes of `source` that are `chosen`. NULL with no memory. */
static telem_snapshot *sum_chosen(const telem_snapshot *source, const bool *chosen,
                                  struct detail detail)
{
    const struct part *parts = source->parts.items;
    telem_snapshot *sum = snapshot_new();

    if (!sum)
        return NULL;
    sum->detail = detail;

    struct interval *intervals = arena_alloc(&sum->arena, source->parts.count, sizeof(*intervals));
    bool summed = intervals != NULL;
    for (size_t i = 0; summed && i < source->parts.count; i++) {
        if (!chosen[i])
            continue;
        intervals[sum->processes.count] = (struct interval){&parts[i], &totals_none};
        summed =
            list_append(&sum->processes, telem_snapshot_process(source, i), sizeof(telem_process));
    }
    if (summed && figures_fill(sum, intervals))
        return sum;
    telem_snapshot_free(sum);
    return NULL;
}

/* A past keeps no refusals, but a member that still ran went on losing what it had been refused. */
static bool add_lasting_losses(const struct difference *difference)
{
    const telem_process *processes = difference->earlier->processes.items;
    const struct part *parts = difference->earlier->parts.items;

    for (size_t i = 0; i < difference->earlier->parts.count; i++) {
        bool went_on = difference->pairing.moved[i] && processes[i].state == TELEM_STATE_RUNNING;

        if (went_on && !incomplete_add_lasting(difference->result, &parts[i]))
            return false;
    }
    return true;
}

/* Adds what the refolded pasts hold beyond the earlier figures of what lies in them. */
static bool add_gain_of_pasts(const struct difference *difference)
{
    telem_snapshot *result = difference->result;
    const struct pairing *pairing = &difference->pairing;
    telem_snapshot *gain = sum_chosen(difference->later, pairing->refolded, result->detail);
    telem_snapshot *known = sum_chosen(difference->earlier, pairing->moved, result->detail);
    bool fell_short = false;
    bool added = gain && known && by_name_subtract(gain, known, NOTHING_WRAPS, &fell_short) &&
                 by_name_add(result, gain);

    telem_snapshot_free(gain);
    telem_snapshot_free(known);
    count_shortfall(result, fell_short);
    return added && add_lasting_losses(difference) && incomplete_from_sums(result, true);
}

/*
 * A start from which the past at `index` has gained nothing, at the time when the earlier snapshot
 * read what it holds. NULL with no memory.
 */
static const struct totals *start_of_past(const struct difference *difference, size_t index)
{
    const struct part *past = (const struct part *)difference->later->parts.items + index;
    const struct part *earlier_parts = difference->earlier->parts.items;
    const struct pairing *pairing = &difference->pairing;
    struct totals *start = arena_copy(&difference->result->arena, &past->totals, 1, sizeof(*start));
    uint64_t time_ns = UINT64_MAX;

    if (!start)
        return NULL;
    for (size_t i = 0; i < difference->earlier->parts.count; i++) {
        if (pairing->holder[i] == index && earlier_parts[i].totals.head.time_ns < time_ns)
            time_ns = earlier_parts[i].totals.head.time_ns;
    }
    if (time_ns == UINT64_MAX)
        time_ns = telem_snapshot_process(difference->later, index)->start_ns;
    start->head.time_ns = time_ns;
    return start;
}

static int subtract_parts(const struct difference *difference, telem_error *error)
{
    telem_snapshot *result = difference->result;
    const telem_snapshot *later = difference->later;
    const struct part *parts = later->parts.items;
    const struct part *earlier_parts = difference->earlier->parts.items;
    struct interval *intervals =
        arena_alloc(&result->arena, later->parts.count, sizeof(*intervals));
    bool any_refolded = false;

    if (!intervals)
        return fail_memory(error);
    count_lost(result, difference->pairing.lost_count);
    for (size_t i = 0; i < later->parts.count; i++) {
        size_t same = difference->pairing.same[i];
        const struct totals *from = same == NO_PROCESS ? &totals_none : &earlier_parts[same].totals;

        if (from->head.time_ns > parts[i].totals.head.time_ns)
            return fail_order(error);
        if (difference->pairing.refolded[i]) {
            any_refolded = true;
            from = start_of_past(difference, i);
        }
        if (!from)
            return fail_memory(error);
        intervals[i] = (struct interval){&parts[i], from};
    }
    if (!copy_new_events(result, later, intervals) || !figures_fill(result, intervals))
        return fail_memory(error);
    if (any_refolded && !add_gain_of_pasts(difference))
        return fail_memory(error);
    if (later->filtered)
        hide_filtered(result, later);
    return 0;
}

/* How the members of two sums differ. JSON lists no pasts, so this goes by numbers alone. */
struct turnover {
    uint64_t stayed;
    uint64_t vanished;
    uint64_t folded; /* in between */
    bool was_reset;
};

static struct turnover measure_turnover(const struct difference *difference)
{
    const telem_process *now = difference->later->processes.items;
    const telem_process *before = difference->earlier->processes.items;
    struct turnover turnover = {0};
    uint64_t listed = 0;

    for (size_t i = 0; i < difference->later->processes.count; i++) {
        size_t same = difference->pairing.same[i];

        if (same == NO_PROCESS || now[i].folded)
            continue;
        turnover.stayed++;
        turnover.was_reset |= now[i].window_sequence != before[same].window_sequence;
    }
    for (size_t i = 0; i < difference->earlier->processes.count; i++)
        listed += !before[i].folded;
    turnover.vanished = saturating_subtract(listed, turnover.stayed);
    turnover.folded = saturating_subtract(difference->later->summary.folded_processes,
                                          difference->earlier->summary.folded_processes);
    return turnover;
}

/* Sums can be subtracted only if they are of one window, and the later still holds the earlier. */
static bool is_same_window(const struct difference *difference, const struct turnover *turnover)
{
    const telem_summary *now = &difference->later->summary;
    const telem_summary *before = &difference->earlier->summary;
    bool had_members = turnover->vanished || before->folded_processes;

    if (text_compare(now->window, before->window) != 0 || turnover->was_reset)
        return false;
    /* Only a process that stayed can show that there was no reset. */
    if (now->window && had_members && !turnover->stayed)
        return false;
    if (now->folded_processes < before->folded_processes)
        return false;
    return !turnover->vanished || turnover->folded;
}

/* Which launches are new cannot be told from sums, so none are listed or counted as dropped. */
static int subtract_sums(const struct difference *difference, telem_error *error)
{
    telem_snapshot *result = difference->result;
    const telem_snapshot *later = difference->later;
    uint64_t now_ns = later->summary.duration_ns;
    uint64_t before_ns = difference->earlier->summary.duration_ns;
    struct turnover turnover = measure_turnover(difference);
    enum wrapping wrapping = turnover.vanished ? NOTHING_WRAPS : FIGURES_MAY_WRAP;
    bool fell_short;

    if (!is_same_window(difference, &turnover))
        return FAIL(error, -EINVAL,
                    "a snapshot from JSON holds only sums, so the later one must have the same "
                    "window, no reset in between, and every process of the earlier one");
    if (now_ns != TELEM_UNKNOWN && before_ns != TELEM_UNKNOWN) {
        if (now_ns < before_ns)
            return fail_order(error);
        result->summary.duration_ns = now_ns - before_ns;
    }
    result->summary.dropped_samples = later->summary.dropped_samples;
    if (!list_append_all(&result->metrics, &later->metrics, sizeof(telem_metric)) ||
        !list_append_all(&result->errors, &later->errors, sizeof(telem_error_count)) ||
        !by_name_subtract(result, difference->earlier, wrapping, &fell_short))
        return fail_memory(error);
    if (fell_short && !turnover.vanished)
        return fail_order(error);
    count_lost(result, saturating_subtract(turnover.vanished, turnover.folded));
    count_shortfall(result, fell_short);
    return incomplete_from_difference(result, later) ? 0 : fail_memory(error);
}

/* What is of the present, and so the same as in `later`. */
static bool copy_present(telem_snapshot *result, const telem_snapshot *later)
{
    result->one_process = later->one_process;
    result->filtered = later->filtered;
    result->summary.dropped_processes = later->summary.dropped_processes;
    result->summary.folded_processes = later->summary.folded_processes;
    result->summary.benchmark = later->summary.benchmark;
    return snapshot_borrow(result, later) &&
           list_append_all(&result->processes, &later->processes, sizeof(telem_process)) &&
           list_append_all(&result->open_spans, &later->open_spans, sizeof(telem_open_span)) &&
           list_append_all(&result->threads, &later->threads, sizeof(telem_thread)) &&
           list_append_all(&result->context, &later->context, sizeof(telem_label));
}

static int subtract(telem_snapshot *result, const telem_snapshot *later,
                    const telem_snapshot *earlier, telem_error *error)
{
    struct difference difference = {.result = result, .later = later, .earlier = earlier};

    if (later->detail.skips_kernels || earlier->detail.skips_kernels)
        return FAIL(error, -EINVAL, "a snapshot that was taken without kernels has no difference");
    if (!copy_present(result, later) ||
        !pairing_make(&difference.pairing, &result->arena, later, earlier))
        return fail_memory(error);
    result->detail = later->detail;
    result->detail.counts_events = later->detail.lists_events;
    result->detail.rows &= earlier->detail.rows;
    if (later->taken && earlier->taken)
        return subtract_parts(&difference, error);
    return subtract_sums(&difference, error);
}

telem_snapshot *telem_snapshot_diff(const telem_snapshot *later, const telem_snapshot *earlier,
                                    telem_error *error)
{
    telem_snapshot *result = snapshot_new();

    if (!result) {
        fail_memory(error);
        return NULL;
    }
    if (subtract(result, later, earlier, error)) {
        telem_snapshot_free(result);
        return NULL;
    }
    snapshot_finish(result);
    return result;
}
