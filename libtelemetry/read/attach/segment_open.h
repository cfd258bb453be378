/* Recognising, opening and closing segments and saved copies. */
#ifndef READ_ATTACH_SEGMENT_OPEN_H
#define READ_ATTACH_SEGMENT_OPEN_H

#include "segment.h"

/*
 * Appends to `segments`, a list of pointers, the segment at `path` or each image of a saved copy.
 * Without `map` it only reads who the process is and whether it runs, which is enough to choose by.
 * Returns 0 or -errno; those that it appended are the caller's to close either way.
 */
int segment_open(const char *path, bool map, struct list *segments, telem_error *error);

/* The same, with mappings, for an open file that stays the caller's. `path` only names it. */
int segment_open_fd(int fd, const char *path, struct list *segments, telem_error *error);

void segment_close(struct segment *segment);

/* This machine's, as a header has it: SHM_BOOT_ID_BYTES long. */
const char *segment_own_boot_id(void);

#endif
