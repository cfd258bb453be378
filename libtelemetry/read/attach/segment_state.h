/* The state and the name of a segment's process. */
#ifndef READ_ATTACH_SEGMENT_STATE_H
#define READ_ATTACH_SEGMENT_STATE_H

#include "segment.h"

/* Maps the segment if need be, and brings `process` and `unlinked` up to date. 0 or -errno. */
int segment_update(struct segment *segment, telem_error *error);

#endif
