/* A segment's open spans. Only inside segment_guarded(); after false, return segment_failure(). */
#ifndef READ_DECODE_OPEN_SPANS_H
#define READ_DECODE_OPEN_SPANS_H

#include "lanes.h"
#include "reading.h"

/* Lists those on the stack of the lane, whose owner is `tid`, outermost first. */
bool open_spans_list_stack(struct reading *reading, const struct shm_lane *lane, uint32_t tid);

/* Lists the detached ones, in no order. */
bool open_spans_list_detached(struct reading *reading);

/* Appends a struct shm_detached_slot to `copies` for each detached one. */
bool open_spans_copy_detached(struct segment *segment, struct list *copies);

#endif
