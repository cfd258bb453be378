#include "open_spans.h"

#include <string.h>

#include "../metric/metric.h"
#include "catalog.h"
#include "shm/detached.h"

static const char *const outside_any_span[1];

/* Fills in what the two kinds of slot have in common. `timer` is NULL for a mark. */
static bool describe(struct reading *reading, telem_open_span *span, uint64_t trailer,
                     const struct entry **timer)
{
    unsigned kind = shm_trailer_flags(trailer) & SHM_RECORD_KIND_MASK;

    span->pid = reading->process->pid;
    span->process_id = segment_joined_id(reading->segment);
    span->kind = kind <= TELEM_SPAN_MODULE ? (telem_span_kind)kind : TELEM_SPAN_FUNCTION;
    span->elapsed_ns = saturating_subtract(reading->process->now_ns, span->start_ns);
    span->name = NULL;
    *timer = NULL;
    if (!shm_trailer_subject(trailer))
        return true;
    *timer = catalog_entry(reading->segment, shm_trailer_subject(trailer), TELEM_KIND_TIMER);
    if (*timer)
        span->name = (*timer)->name;
    return *timer != NULL;
}

static bool set_path(struct segment *segment, telem_open_span *span, uint32_t path)
{
    return catalog_path(segment, path, &span->path, &span->path_depth);
}

static bool name_mark(struct reading *reading, telem_open_span *span, const char *label)
{
    size_t length = strlen(label);

    if (!length)
        return true;
    if (!segment_charge(reading->segment, length))
        return false;
    span->name = arena_text(reading->arena, label, length);
    return span->name != NULL;
}

/*
 * Adds the timer to the path. The spans above one entry share an array, `*names`, which the first
 * of them makes with room for `most`.
 */
static bool push_name(struct reading *reading, telem_open_span *span, const char ***names,
                      size_t most)
{
    if (!span->path)
        return true;
    if (!*names) {
        *names =
            (const char **)arena_alloc(reading->arena, span->path_depth + most, sizeof(char *));
        if (!*names)
            return false;
        for (size_t i = 0; i < span->path_depth; i++)
            (*names)[i] = span->path[i];
        span->path = *names;
    }
    (*names)[span->path_depth++] = span->name;
    return true;
}

bool open_spans_list_stack(struct reading *reading, const struct shm_lane *lane, uint32_t tid)
{
    telem_open_span span = {.tid = tid, .path = outside_any_span};
    char label[SHM_MAX_STRING + 1];
    const char **names = NULL;
    struct lane_stack stack;

    if (!lane_stack(reading->segment, lane, &stack))
        return false;
    for (size_t i = 0; i < stack.depth; i++) {
        const struct entry *timer;
        struct shm_slot slot;

        if (!lane_read_slot(reading->segment, &stack, i, &slot, label))
            continue;
        if (shm_slot_is_entry(&slot)) {
            names = NULL;
            span.parent = slot.label;
            if (!set_path(reading->segment, &span, shm_trailer_subject(slot.trailer)))
                return false;
            continue;
        }
        span.id = slot.id;
        span.start_ns = segment_time_ns(reading->segment, slot.start_ns);
        if (!describe(reading, &span, slot.trailer, &timer) ||
            !catalog_string(reading->segment, shm_slot_site(&slot), &span.site))
            return false;
        if (timer ? !push_name(reading, &span, &names, stack.depth - i)
                  : !name_mark(reading, &span, label))
            return false;
        if (!list_append(reading->open_spans, &span, sizeof(span)))
            return false;
        span.parent = span.id;
        span.depth++;
    }
    return true;
}

bool open_spans_copy_detached(struct segment *segment, struct list *copies)
{
    /* Acquire: a block, and all older ones, must not be seen half made. */
    for (shm_ref ref = load_acquire(&segment->header->detached_blocks), next; ref; ref = next) {
        const struct shm_detached_block *block = segment_at(segment, ref, sizeof(*block));

        if (!block)
            return false;

        uint32_t count = load_relaxed(&block->count);
        size_t bytes = sizeof(*block) + count * sizeof(*block->slots);

        next = load_relaxed(&block->next);
        if (next >= ref)
            return !segment_damaged(segment, "a list of open spans is broken");
        block = segment_at(segment, ref, bytes);
        if (!block || !segment_charge(segment, bytes))
            return false;
        for (uint32_t i = 0; i < count; i++) {
            struct shm_detached_slot copy;

            if (shm_detached_read(&block->slots[i], &copy) &&
                !list_append(copies, &copy, sizeof(copy)))
                return false;
        }
    }
    return true;
}

static bool list_detached(struct reading *reading, const struct shm_detached_slot *slot)
{
    telem_open_span span = {.tid = slot->tid,
                            .id = slot->id,
                            .start_ns = segment_time_ns(reading->segment, slot->start_ns),
                            .parent = slot->parent,
                            .detached = true,
                            .is_async = shm_trailer_flags(slot->trailer) & SHM_RECORD_ASYNC};
    const struct entry *timer;

    if (!describe(reading, &span, slot->trailer, &timer) ||
        !catalog_string(reading->segment, slot->site, &span.site) ||
        !set_path(reading->segment, &span, slot->path))
        return false;
    /* Without rows, the producer keeps no paths. */
    if (timer && !span.path_depth)
        span.path = NULL;
    return list_append(reading->open_spans, &span, sizeof(span));
}

bool open_spans_list_detached(struct reading *reading)
{
    struct list *copies = &reading->scratch->detached;

    copies->count = 0;
    if (!open_spans_copy_detached(reading->segment, copies))
        return false;
    for (size_t i = 0; i < copies->count; i++) {
        if (!list_detached(reading, (const struct shm_detached_slot *)copies->items + i))
            return false;
    }
    return true;
}
