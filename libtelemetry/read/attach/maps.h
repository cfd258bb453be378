/* The segments that a process writes, by its list of mappings in /proc. */
#ifndef READ_ATTACH_MAPS_H
#define READ_ATTACH_MAPS_H

#include "segment.h"

/* Appends their paths to `paths`, as strings that lie in `arena`. Returns 0 or -errno. */
int maps_find_segments(const char *maps_path, uint32_t pid, struct list *paths, struct arena *arena,
                       telem_error *error);

/* Whether all the wanted ones among `segments` are those of the process `pid`. */
bool maps_hold_all(uint32_t pid, struct segment *const *segments, size_t count);

#endif
