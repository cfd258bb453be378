#include "pairing.h"

#include <stdlib.h>

#include "../metric/metric.h"
#include "libtelemetry/plumbing/grown_pasts.h"

static int compare_ids(const void *left, const void *right)
{
    return text_compare((*(const telem_process *const *)left)->id,
                        (*(const telem_process *const *)right)->id);
}

/* Fills in `same`, and notes in `stays` which of the earlier processes are listed still. */
static bool pair_by_id(struct pairing *pairing, bool *stays, struct arena *arena,
                       const telem_snapshot *later, const telem_snapshot *earlier)
{
    const telem_process *first = earlier->processes.items;
    size_t count = earlier->processes.count;
    const telem_process **by_id = (const telem_process **)arena_alloc(arena, count, sizeof(void *));

    if (!by_id)
        return false;
    for (size_t i = 0; i < count; i++)
        by_id[i] = &first[i];
    qsort((void *)by_id, count, sizeof(void *), compare_ids);
    for (size_t i = 0; i < later->processes.count; i++) {
        const telem_process *process = telem_snapshot_process(later, i);
        const telem_process *const *found = (const telem_process *const *)bsearch(
            (const void *)&process, (const void *)by_id, count, sizeof(void *), compare_ids);

        pairing->same[i] = found ? (size_t)(*found - first) : NO_PROCESS;
        if (found)
            stays[pairing->same[i]] = true;
    }
    return true;
}

static void count_lost(struct pairing *pairing, uint64_t count)
{
    pairing->lost_count = saturating_add(pairing->lost_count, count);
}

static void note_move(struct pairing *pairing, size_t earlier_index, size_t holder)
{
    pairing->moved[earlier_index] = true;
    pairing->holder[earlier_index] = holder;
}

/* Fills in `refolded`, and lists those pasts. Each holds what it held before. */
static bool find_refolded(struct pairing *pairing, struct list *pasts, const telem_snapshot *later,
                          const telem_snapshot *earlier)
{
    for (size_t i = 0; i < later->processes.count; i++) {
        const telem_process *now = telem_snapshot_process(later, i);
        const telem_process *before = telem_snapshot_process(earlier, pairing->same[i]);
        uint64_t folded_before = before ? before->folded : 0;
        struct grown_past past = {.process = now,
                                  .untraced = saturating_subtract(now->folded, folded_before),
                                  .excess = saturating_subtract(folded_before, now->folded)};

        pairing->refolded[i] = now->folded && now->folded != folded_before;
        if (!pairing->refolded[i])
            continue;
        if (before)
            note_move(pairing, pairing->same[i], i);
        if (!list_append(pasts, &past, sizeof(past)))
            return false;
    }
    return true;
}

static size_t index_of(const telem_snapshot *snapshot, const telem_process *process)
{
    return (size_t)(process - telem_snapshot_process(snapshot, 0));
}

/* For the processes of `earlier` that `later` does not list. */
static void follow_departed(struct pairing *pairing, struct departure *departures, size_t count,
                            const struct list *pasts, const telem_snapshot *later,
                            const telem_snapshot *earlier)
{
    struct grown_past *grown = pasts->items;

    grown_pasts_trace(grown, pasts->count, departures, count);
    for (size_t i = 0; i < pasts->count; i++)
        count_lost(pairing, grown[i].excess);
    for (size_t i = 0; i < count; i++) {
        const telem_process *process = departures[i].process;
        const struct grown_past *past = departures[i].past;

        if (past) {
            note_move(pairing, index_of(earlier, process), index_of(later, past->process));
        } else if (process->state == TELEM_STATE_RUNNING && !later->one_process) {
            /* Its last figures were never read. */
            count_lost(pairing, 1);
        }
    }
}

static size_t list_departed(struct departure *departures, const bool *stays,
                            const telem_snapshot *earlier)
{
    size_t count = 0;

    for (size_t i = 0; i < earlier->processes.count; i++) {
        if (!stays[i])
            departures[count++].process = telem_snapshot_process(earlier, i);
    }
    return count;
}

bool pairing_make(struct pairing *pairing, struct arena *arena, const telem_snapshot *later,
                  const telem_snapshot *earlier)
{
    size_t count = earlier->processes.count;
    bool *stays = arena_alloc(arena, count, sizeof(bool));
    struct departure *departures = arena_alloc(arena, count, sizeof(*departures));
    struct list pasts = {0};

    *pairing =
        (struct pairing){.same = arena_alloc(arena, later->processes.count, sizeof(size_t)),
                         .refolded = arena_alloc(arena, later->processes.count, sizeof(bool)),
                         .moved = arena_alloc(arena, count, sizeof(bool)),
                         .holder = arena_alloc(arena, count, sizeof(size_t))};
    if (!stays || !departures || !pairing->same || !pairing->refolded || !pairing->moved ||
        !pairing->holder)
        return false;
    for (size_t i = 0; i < count; i++) {
        stays[i] = false;
        pairing->moved[i] = false;
        pairing->holder[i] = NO_PROCESS;
    }

    bool paired = pair_by_id(pairing, stays, arena, later, earlier) &&
                  find_refolded(pairing, &pasts, later, earlier);
    if (paired) {
        size_t departed = list_departed(departures, stays, earlier);

        follow_departed(pairing, departures, departed, &pasts, later, earlier);
    }
    free(pasts.items);
    return paired;
}
