#include "pairing.h"

#include <stdlib.h>

#include "../metric/metric.h"

/* A refolded past, and how many of its members have not been accounted for yet. */
struct past {
    size_t index;
    uint64_t room;
};

static int compare_ids(const void *left, const void *right)
{
    return text_compare((*(const telem_process *const *)left)->id,
                        (*(const telem_process *const *)right)->id);
}

/* Fills in `same`, and its reverse in `stays_as`. */
static bool pair_by_id(struct pairing *pairing, size_t *stays_as, struct arena *arena,
                       const telem_snapshot *later, const telem_snapshot *earlier)
{
    const telem_process *first = earlier->processes.items;
    size_t count = earlier->processes.count;
    const telem_process **by_id = (const telem_process **)arena_alloc(arena, count, sizeof(void *));

    if (!by_id)
        return false;
    for (size_t i = 0; i < count; i++) {
        by_id[i] = &first[i];
        stays_as[i] = NO_PROCESS;
    }
    qsort((void *)by_id, count, sizeof(void *), compare_ids);
    for (size_t i = 0; i < later->processes.count; i++) {
        const telem_process *process = telem_snapshot_process(later, i);
        const telem_process *const *found = (const telem_process *const *)bsearch(
            (const void *)&process, (const void *)by_id, count, sizeof(void *), compare_ids);

        pairing->same[i] = found ? (size_t)(*found - first) : NO_PROCESS;
        if (found)
            stays_as[pairing->same[i]] = i;
    }
    return true;
}

/* Fills in `refolded`, and lists those pasts. */
static bool find_refolded(struct pairing *pairing, struct list *pasts, const telem_snapshot *later,
                          const telem_snapshot *earlier)
{
    for (size_t i = 0; i < later->processes.count; i++) {
        uint64_t folded = telem_snapshot_process(later, i)->folded;
        const telem_process *before = telem_snapshot_process(earlier, pairing->same[i]);

        pairing->refolded[i] = folded && (!before || before->folded != folded);
        if (pairing->refolded[i] &&
            !list_append(pasts, &(struct past){i, folded}, sizeof(struct past)))
            return false;
    }
    return true;
}

static struct past *find_by_index(const struct list *pasts, size_t index)
{
    struct past *all = pasts->items;

    for (size_t i = 0; i < pasts->count; i++) {
        if (all[i].index == index)
            return &all[i];
    }
    return NULL;
}

/* The refolded past of its job and rank. If `process` ran on, it may have set another rank. */
static struct past *find_holder(const struct list *pasts, const telem_snapshot *later,
                                const telem_process *process)
{
    struct past *all = pasts->items;
    struct past *own = NULL;
    struct past *other = NULL;

    for (size_t i = 0; i < pasts->count; i++) {
        const telem_process *past = telem_snapshot_process(later, all[i].index);

        if (text_compare(past->job, process->job) != 0 ||
            past->joined.source != process->joined.source)
            continue;
        if (past->rank == process->rank)
            own = &all[i];
        else if (process->state == TELEM_STATE_RUNNING && all[i].room)
            other = &all[i];
    }
    if (own && own->room)
        return own;
    return other ? other : own;
}

static void count_lost(struct pairing *pairing, uint64_t count)
{
    pairing->lost_count = saturating_add(pairing->lost_count, count);
}

static void move_into(struct pairing *pairing, struct past *past, const telem_snapshot *earlier,
                      size_t index)
{
    uint64_t folded = telem_snapshot_process(earlier, index)->folded;
    uint64_t members = folded ? folded : 1;

    pairing->moved[index] = true;
    pairing->holder[index] = past->index;
    count_lost(pairing, saturating_subtract(members, past->room));
    past->room = saturating_subtract(past->room, members);
}

static bool runs(const telem_snapshot *snapshot, size_t index)
{
    return telem_snapshot_process(snapshot, index)->state == TELEM_STATE_RUNNING;
}

/* For a process of `earlier` that `later` does not list. */
static void follow_vanished(struct pairing *pairing, const struct list *pasts,
                            const telem_snapshot *later, const telem_snapshot *earlier,
                            size_t index)
{
    const telem_process *process = telem_snapshot_process(earlier, index);
    struct past *own = find_holder(pasts, later, process);

    if (own) {
        move_into(pairing, own, earlier, index);
    } else if (runs(earlier, index) && !later->one_process) {
        /* Its last figures were never read. */
        count_lost(pairing, 1);
    }
}

static void follow_earlier(struct pairing *pairing, const size_t *stays_as,
                           const struct list *pasts, const telem_snapshot *later,
                           const telem_snapshot *earlier)
{
    /* The pasts themselves first, so that only their new room is left for the others. */
    for (size_t i = 0; i < earlier->processes.count; i++) {
        bool is_refolded = stays_as[i] != NO_PROCESS && pairing->refolded[stays_as[i]];
        struct past *itself = is_refolded ? find_by_index(pasts, stays_as[i]) : NULL;

        pairing->moved[i] = false;
        pairing->holder[i] = NO_PROCESS;
        if (itself)
            move_into(pairing, itself, earlier, i);
    }
    /* Those that ran on come last, and take what room is left. */
    for (size_t i = 0; i < earlier->processes.count; i++) {
        if (stays_as[i] == NO_PROCESS && !runs(earlier, i))
            follow_vanished(pairing, pasts, later, earlier, i);
    }
    for (size_t i = 0; i < earlier->processes.count; i++) {
        if (stays_as[i] == NO_PROCESS && runs(earlier, i))
            follow_vanished(pairing, pasts, later, earlier, i);
    }
}

bool pairing_make(struct pairing *pairing, struct arena *arena, const telem_snapshot *later,
                  const telem_snapshot *earlier)
{
    size_t *stays_as = arena_alloc(arena, earlier->processes.count, sizeof(size_t));
    struct list pasts = {0};

    *pairing =
        (struct pairing){.same = arena_alloc(arena, later->processes.count, sizeof(size_t)),
                         .refolded = arena_alloc(arena, later->processes.count, sizeof(bool)),
                         .moved = arena_alloc(arena, earlier->processes.count, sizeof(bool)),
                         .holder = arena_alloc(arena, earlier->processes.count, sizeof(size_t))};
    if (!stays_as || !pairing->same || !pairing->refolded || !pairing->moved || !pairing->holder)
        return false;

    bool paired = pair_by_id(pairing, stays_as, arena, later, earlier) &&
                  find_refolded(pairing, &pasts, later, earlier);
    if (paired)
        follow_earlier(pairing, stays_as, &pasts, later, earlier);
    free(pasts.items);
    return paired;
}
