/* New contents for a regular file, which take the place of the old ones whole or not at all. */
#ifndef CLI_REPLACEMENT_H
#define CLI_REPLACEMENT_H

#include <stdbool.h>

#include "base/text.h"

struct replacement {
    const char *path;
    int old_fd;
    int fd;           /* for the new contents */
    struct text name; /* of `fd`'s file; empty while it has none */
};

/* `old_fd` is `path`, open for writing, and stays the caller's. Sets errno if it returns false. */
bool replacement_open(struct replacement *replacement, const char *path, int old_fd);

/* Puts what was written in the old file's place. Sets errno if it returns false. */
bool replacement_commit(struct replacement *replacement);

/* After a replacement_open() that succeeded, committed or not. */
void replacement_close(struct replacement *replacement);

#endif
