#include "snapshot/places.h"

#include <string.h>

#include "base/keyed.h"

enum { ALIKE_SHOWN = 8 };

struct alike {
    size_t count;
    struct place *crowd;
};

static struct place *keep(struct list *list, struct place place)
{
    struct place *kept = memory_zeroed(1, sizeof *kept);

    *kept = place;
    list_add(list, kept);
    return kept;
}

/* How many open spans, from its `first_span` on, are those of the place's thread. */
static size_t measure_depth(const telem_snapshot *snapshot, const struct place *place)
{
    const telem_open_span *outer = NULL;

    for (size_t depth = 0;; depth++) {
        const telem_open_span *span = telem_snapshot_open_span(snapshot, place->first_span + depth);

        if (!span || span->detached || span->pid != place->thread->pid ||
            span->tid != place->thread->tid)
            return depth;
        if (span->process_id && place->thread->process_id &&
            strcmp(span->process_id, place->thread->process_id) != 0)
            return depth;
        /* Another process with the same pid and tid starts again at the top. */
        if (outer && span->depth <= outer->depth)
            return depth;
        outer = span;
    }
}

/* Lists the place by itself, or in the crowd of those with the same spans and last kernel. */
static void list_place(struct places *places, struct keyed *kinds, const telem_snapshot *snapshot,
                       struct place place)
{
    for (size_t i = 0; i < place.depth; i++)
        keyed_text(kinds, telem_snapshot_open_span(snapshot, place.first_span + i)->name);
    if (place.depth)
        keyed_text(kinds,
                   telem_snapshot_open_span(snapshot, place.first_span + place.depth - 1)->site);
    keyed_text(kinds, place.thread->last_kernel);

    struct alike *alike = keyed_get(kinds, sizeof *alike, NULL);
    alike->count++;
    if (alike->count <= ALIKE_SHOWN) {
        keep(&places->threads, place);
        return;
    }
    if (!alike->crowd)
        alike->crowd = keep(&places->crowds, place);
    alike->crowd->crowd++;
}

static size_t skip_detached(const telem_snapshot *snapshot, size_t index)
{
    const telem_open_span *span;

    while ((span = telem_snapshot_open_span(snapshot, index)) && span->detached)
        index++;
    return index;
}

/* Threads and open spans come in the same order, so one pass pairs them. */
struct places places_find(const telem_snapshot *snapshot)
{
    struct places places = {0};
    struct place place = {0};
    struct keyed kinds = {0};
    const telem_process *process;
    bool finished = true;

    for (size_t i = 0; (process = telem_snapshot_process(snapshot, i)); i++) {
        finished &= process->state == TELEM_STATE_EXITED;
        places.any_dead |= process->state == TELEM_STATE_DEAD;
        if (process->now_ns != TELEM_UNKNOWN && process->now_ns > places.present_ns)
            places.present_ns = process->now_ns;
    }
    for (size_t i = 0; (place.thread = telem_snapshot_thread(snapshot, i)); i++) {
        place.first_span = skip_detached(snapshot, place.first_span + place.depth);
        place.depth = measure_depth(snapshot, &place);
        if (place.depth || (!finished && place.thread->last_kernel))
            list_place(&places, &kinds, snapshot, place);
    }
    keyed_free(&kinds, NULL);
    return places;
}
