/* Turns the words of a record into what a cursor hands out. */
#ifndef READ_CURSOR_DECODE_H
#define READ_CURSOR_DECODE_H

#include "shm/record.h"
#include "source.h"

/* All of a record but what its head says, so that the spans of one timer can share one. */
struct decoded {
    const struct source *source;
    const uint64_t *ring; /* the words of its ring's copy */
    uint32_t ring_number; /* in the batch */
    uint32_t index;       /* in the batch */
    uint64_t trailer;
    const struct decoded *same_timer; /* spans with another trailer */
    telem_record record;
};

/* False for a type that a later version writes. */
static inline bool record_is_known(unsigned type)
{
    return type >= SHM_RECORD_LAUNCH && type <= SHM_RECORD_STREAM_EVENT;
}

/* Whether the subject of a record of this type is a string. */
static inline bool record_has_name(unsigned type)
{
    return type == SHM_RECORD_OP || type == SHM_RECORD_CUSTOM;
}

/*
 * Decodes a known record other than a submission, of `length` words with its trailer. Texts point
 * into those words, and a thread's name comes as a mark. Only inside segment_guarded(); after
 * false, return segment_failure().
 */
bool record_decode(struct segment *segment, const uint64_t *words, size_t length,
                   struct arena *arena, telem_record *record);

/* Adds what the head at `words` says. It does not touch the segment. */
void record_complete(telem_record *record, const struct source *source, const uint64_t *words);

#endif
