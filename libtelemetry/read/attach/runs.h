/* Which run of a job each saved copy is of, and which ranks the runs lack. */
#ifndef READ_ATTACH_RUNS_H
#define READ_ATTACH_RUNS_H

#include "segment.h"

/*
 * Sets `joined.run` and, if `counts_missing`, `joined.missing_ranks` in images that are on one time
 * line. It reorders them. False with no memory.
 */
bool runs_find(struct segment **images, size_t count, bool counts_missing);

#endif
