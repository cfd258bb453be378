/* Checked output to stdout or a file. Every call that returns false has said why, once. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <stdio.h>

#include "base/text.h"
#include "cli/replacement.h"

struct output {
    int fd;           /* may change at the first write */
    const char *path; /* NULL: stdout */
    /* Set it before the first write for what is read as it grows. That is written in place. */
    bool streamed;
    FILE *stream;
    bool failed;
    bool created;
    bool has_contents; /* a regular file that is not empty, as of output_open() */
    bool written;
    bool replacing;
    struct replacement replacement;
};

/*
 * A `path` of NULL or "-" is stdout. A file keeps its old contents until output_close() replaces
 * them whole, so open it before long work: a bad path then fails early, and a failure of the work
 * destroys nothing.
 */
bool output_open(struct output *output, const char *path);

/* Writes all of `text`, unbuffered, and empties it. Write an empty one before using `fd`. */
bool output_write(struct output *output, struct text *text);

/* Instead of output_write(): a stream, or NULL. Its user reports failed writes and flushes it. */
FILE *output_stream(struct output *output);

/* For a failure that the caller reports: what was written is not to replace anything. */
void output_abandon(struct output *output);

/*
 * Removes a file that was created and holds no result. False if this or any write failed, or the
 * output was abandoned. A second call does nothing.
 */
bool output_close(struct output *output);

/* Opens, writes and closes. */
bool output_all(const char *path, struct text *text);

/* Writes to stdout, frees `text`, and returns the exit status. */
int output_print(struct text *text);

#endif
