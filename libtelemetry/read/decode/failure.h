/* The exception that ended a process. */
#ifndef READ_DECODE_FAILURE_H
#define READ_DECODE_FAILURE_H

#include "../attach/segment.h"

/*
 * Fills in the failure of the segment's process, if it has one. Only inside segment_guarded();
 * after false, return segment_failure().
 */
bool failure_read(struct segment *segment);

#endif
