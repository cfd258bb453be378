/* What the clocks of hosts and the times of files say of joined copies. */
#ifndef READ_ATTACH_CLOCKS_H
#define READ_ATTACH_CLOCKS_H

#include "reader.h"

/*
 * Puts the images, which are sorted by source, on the reader's time line, and finds out which are
 * renewed and which stale.
 */
void clocks_place(struct copies *copies, struct segment *const *images, size_t count);

/* For images that have been placed and have their runs. Reorders them. False with no memory. */
bool clocks_find_skews(struct segment **images, size_t count);

#endif
