/* Saved copies that cannot be mapped where they are. */
#ifndef READ_ATTACH_SPOOL_H
#define READ_ATTACH_SPOOL_H

#include "segment.h"

/* As segment_open_fd(), for the rest of `fd`, by way of a file without a name in $TMPDIR. */
int spool_open(int fd, const char *name, struct list *segments, telem_error *error);

#endif
