/* The records that one poll copied. */
#ifndef READ_CURSOR_BATCH_H
#define READ_CURSOR_BATCH_H

#include "decode.h"
#include "order.h"

/* All zeros is an empty batch. */
struct batch {
    struct list places;   /* struct place */
    struct list decoded;  /* struct decoded *, in the arena */
    struct list by_timer; /* struct decoded *: what the spans of the ring in hand share */
    uint32_t ring_count;  /* of those that had something new */
    struct arena arena;
    uint64_t limit; /* of entries from one ring; 0 is none */
};

/* Adds what the rings have gained. Returns 0, or -errno having added nothing. */
int batch_read(struct batch *batch, struct source *source, struct segment *segment,
               telem_error *error);

void batch_sort(struct batch *batch);

/* The record at a place of the batch. */
void batch_record(const struct batch *batch, const struct place *place, telem_record *record);

/* Empties it, and keeps its lists' memory. */
void batch_clear(struct batch *batch);
void batch_free(struct batch *batch);

#endif
