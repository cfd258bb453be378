/*
 * A segment's lanes. Only inside segment_guarded(); after NULL or false, return segment_failure().
 */
#ifndef READ_DECODE_LANES_H
#define READ_DECODE_LANES_H

#include "../attach/segment.h"
#include "shm/stack.h"

/* Adds the lanes that have been made since the last call to `segment->lanes`. */
bool lanes_sync(struct segment *segment);

/* The lane with this number, which is below `segment->lanes.count`. */
static inline const struct shm_lane *lane_at(const struct segment *segment, size_t number)
{
    return (const void *)((const char *)segment->header +
                          shm_offset(((const shm_ref *)segment->lanes.items)[number]));
}

/*
 * As shm_ring_read(), into `buffer`, a list of uint64_t that it grows. A ring that the lane does
 * not have is empty.
 */
bool lane_read_ring(struct segment *segment, const struct shm_ring *ring, uint64_t from,
                    struct list *buffer, struct shm_ring_copy *copy);

/* The number of records that were ever written to the ring. */
bool lane_ring_count(struct segment *segment, const struct shm_ring *ring, uint64_t *count);

struct lane_stack {
    const char *slots;
    size_t slot_bytes;
    size_t depth;           /* 0 if the lane has no stack */
    const uint64_t *labels; /* or NULL */
};

static inline const struct shm_slot *lane_slot(const struct lane_stack *stack, size_t index)
{
    return (const struct shm_slot *)(stack->slots + index * stack->slot_bytes);
}

bool lane_stack(struct segment *segment, const struct shm_lane *lane, struct lane_stack *stack);

/*
 * As shm_slot_read(). A borrowed entry reads as one with only a path while its span is open, and
 * then as free, for a thread that is parked does not leave it.
 */
bool lane_read_slot(struct segment *segment, const struct lane_stack *stack, size_t index,
                    struct shm_slot *copy, char *label);

/* The name of the lane's owner: the catalog's string, a copy in `arena`, or NULL for none. */
bool lane_name(struct segment *segment, const struct shm_lane *lane, struct arena *arena,
               const char **name);

/* A copy of a ring's newest record: its words and their number, 0 if there is none. */
bool lane_newest_record(struct segment *segment, const struct shm_ring *ring, struct list *buffer,
                        const uint64_t **words, size_t *length);

/* Raises `time_ns` to the newest launch, record or open span of the lane, or of any lane. */
bool lane_newest(struct segment *segment, const struct shm_lane *lane, struct list *buffer,
                 uint64_t *time_ns);
bool lanes_newest(struct segment *segment, struct list *buffer, uint64_t *time_ns);

#endif
