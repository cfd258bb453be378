#include "lanes.h"

#include <string.h>

#include "catalog.h"
#include "records.h"

bool lanes_sync(struct segment *segment)
{
    size_t known = segment->lanes.count;
    shm_ref newest_known = known ? ((shm_ref *)segment->lanes.items)[known - 1] : 0;
    /* Acquire: a lane, and all older ones, must not be seen half made. */
    shm_ref ref = load_acquire(&segment->header->lanes);

    while (ref != newest_known) {
        const struct shm_lane *lane = segment_at(segment, ref, sizeof(*lane));

        if (!lane || !list_append(&segment->lanes, &ref, sizeof(ref))) {
            segment->lanes.count = known;
            return false;
        }

        shm_ref next = load_relaxed(&lane->next);
        if (shm_offset(next) + sizeof(*lane) > shm_offset(ref) ||
            segment->lanes.count > SHM_MAX_LANES)
            return !segment_damaged(segment, "its list of lanes is broken");
        ref = next;
    }

    shm_ref *refs = segment->lanes.items;
    for (size_t low = known, high = segment->lanes.count; low + 1 < high; low++, high--) {
        ref = refs[low];
        refs[low] = refs[high - 1];
        refs[high - 1] = ref;
    }
    return true;
}

/* Or a large ring would count as the reader's memory twice: as its copy, and as mapped pages. */
static void forget_pages(const void *segment)
{
    segment_forget_pages(segment);
}

bool lane_read_ring(struct segment *segment, const struct shm_ring *ring, uint64_t from,
                    struct list *buffer, struct shm_ring_copy *copy)
{
    static const uint64_t no_words[1];

    /* Each move at least doubles a ring, whose capacity has 32 bits. */
    for (int moves = 0; moves < 32; moves++) {
        struct shm_ring_place place = shm_ring_locate(ring);
        struct shm_ring_view view = {&ring->head,   NULL,         place.capacity,
                                     place.longest, forget_pages, segment};

        *copy = (struct shm_ring_copy){.words = no_words};
        /* It may have had records, and given up its room since. */
        if (!place.words) {
            bool is_counted = lane_ring_count(segment, ring, &copy->end);

            copy->first = copy->end;
            return is_counted;
        }
        if (!view.longest || view.capacity & (view.capacity - 1))
            return !segment_damaged(segment, "a ring's sizes are wrong");
        view.words =
            segment_at(segment, place.words, ((uint64_t)view.capacity + view.longest) * SHM_WORD);
        buffer->count = 0;
        if (!view.words || !list_extend(buffer, view.capacity, SHM_WORD))
            return false;

        bool whole = shm_ring_read(&view, from, buffer->items, copy);
        if (shm_ring_has_moved(ring, place))
            continue;
        if (!whole)
            break;
        return segment_charge(segment, copy->word_count * SHM_WORD);
    }
    return !segment_damaged(segment, "a ring's records are broken");
}

bool lane_ring_count(struct segment *segment, const struct shm_ring *ring, uint64_t *count)
{
    struct shm_pair_value head;
    bool is_read = shm_pair_read(&ring->head, &head);

    *count = head.count;
    return is_read || !segment_damaged(segment, "a count never holds still");
}

bool lane_stack(struct segment *segment, const struct shm_lane *lane, struct lane_stack *stack)
{
    /* Acquire: the depth must not be older than the reference. */
    shm_ref slots = load_acquire(&lane->stack);
    shm_ref labels = load_acquire(&lane->labels);

    *stack = (struct lane_stack){0};
    if (!slots)
        return true;
    stack->depth = load_relaxed(&lane->stack_depth);
    if (stack->depth > SHM_MAX_DEPTH)
        return !segment_damaged(segment, "a stack of open spans is too deep");
    stack->slot_bytes = sizeof(struct shm_slot) + load_relaxed(&lane->slot_padding) * SHM_WORD;
    stack->slots = segment_at(segment, slots, stack->depth * stack->slot_bytes);
    if (labels)
        stack->labels = segment_at(segment, labels, SHM_LABEL_WORDS * SHM_WORD);
    return !segment->fault && segment_charge(segment, stack->depth * stack->slot_bytes);
}

bool lane_read_slot(struct segment *segment, const struct lane_stack *stack, size_t index,
                    struct shm_slot *copy, char *label)
{
    if (!shm_slot_read(lane_slot(stack, index), stack->labels, copy, label))
        return false;

    shm_ref lender = shm_slot_lender(copy);
    if (!lender)
        return true;

    const uint64_t *open_id = segment_at(segment, lender, sizeof(*open_id));
    bool is_open = open_id && load_relaxed(open_id) == copy->label;

    copy->start_ns = 0;
    copy->label = 0;
    return is_open;
}

bool lane_name(struct segment *segment, const struct shm_lane *lane, struct arena *arena,
               const char **name)
{
    uint64_t comm[SHM_COMM_WORDS];

    /* Acquire: a reference must not be seen before its string. */
    if (!catalog_string(segment, load_acquire(&lane->name), name))
        return false;
    for (size_t i = 0; i < SHM_COMM_WORDS; i++)
        comm[i] = load_relaxed(&lane->comm[i]);

    size_t length = strnlen((const char *)comm, sizeof(comm));
    if (*name || !length)
        return true;
    *name = arena_text(arena, (const char *)comm, length);
    return *name != NULL;
}

bool lane_newest_record(struct segment *segment, const struct shm_ring *ring, struct list *buffer,
                        const uint64_t **words, size_t *length)
{
    uint64_t count;
    struct shm_ring_copy copy = {0};

    *length = 0;
    if (!lane_ring_count(segment, ring, &count))
        return false;
    if (count && !lane_read_ring(segment, ring, count - 1, buffer, &copy))
        return false;
    if (copy.word_count) {
        *length = shm_trailer_length(copy.words[copy.word_count - 1]);
        *words = copy.words + copy.word_count - *length;
    }
    return true;
}

static void raise_time(uint64_t *time_ns, uint64_t other_ns)
{
    if (other_ns > *time_ns && other_ns != SHM_UNKNOWN)
        *time_ns = other_ns;
}

bool lane_newest(struct segment *segment, const struct shm_lane *lane, struct list *buffer,
                 uint64_t *time_ns)
{
    const struct shm_ring *rings[] = {&lane->launches, &lane->records};
    struct lane_stack stack;

    for (size_t i = 0; i < sizeof(rings) / sizeof(rings[0]); i++) {
        const uint64_t *words;
        size_t length;

        if (!lane_newest_record(segment, rings[i], buffer, &words, &length))
            return false;
        if (length > SHM_LAUNCH_WORDS)
            raise_time(time_ns, segment_time_ns(segment, record_end_ns(words)));
    }
    if (!lane_stack(segment, lane, &stack))
        return false;
    for (size_t i = 0; i < stack.depth; i++) {
        const struct shm_slot *slot = lane_slot(&stack, i);

        /* An entry has no start. */
        if (load_relaxed(&slot->id) && shm_trailer_type(load_relaxed(&slot->trailer)))
            raise_time(time_ns, segment_time_ns(segment, load_relaxed(&slot->start_ns)));
    }
    raise_time(time_ns, segment_time_ns(segment, load_relaxed(&lane->submitted_ns)));
    return true;
}

bool lanes_newest(struct segment *segment, struct list *buffer, uint64_t *time_ns)
{
    for (size_t number = 0; number < segment->lanes.count; number++) {
        if (!lane_newest(segment, lane_at(segment, number), buffer, time_ns))
            return false;
    }
    return true;
}
