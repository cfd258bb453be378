/* Finds, locks and replaces one segment's baseline of a named window. */
#ifndef READ_WINDOW_WINDOW_H
#define READ_WINDOW_WINDOW_H

#include "../attach/segment.h"
#include "../decode/totals.h"
#include "baseline.h"

enum window_use {
    WINDOW_READ,
    WINDOW_RESET,   /* also lock it */
    WINDOW_DISCARD, /* the same, and a damaged baseline is no failure */
};

/* All zeros is closed. */
struct window {
    const char *path;
    int fd;        /* holds the lock, unless `mapping` does */
    void *mapping; /* if descriptors are scarce */
    bool locked;
    struct baseline_header header;
};

#define WINDOW_FILE_NAME_BYTES 224

/* The name that the files of the window `name` have. */
void window_file_name(const char *name, char file[WINDOW_FILE_NAME_BYTES]);

struct window_request {
    const char *name;
    const char *file; /* by window_file_name() */
    enum window_use use;
};

/*
 * Reads the baseline into `baseline`, whose words are the caller's to free. The path goes to
 * `arena`. Returns 0 or -errno; close the window either way. -ESTALE: the segment has been removed,
 * and nothing tells where its window starts.
 */
int window_open(struct window *window, struct segment *segment,
                const struct window_request *request, struct arena *arena, struct totals *baseline,
                telem_error *error);

/* These two make `totals` the baseline of a locked window; only the first needs space. */
int window_stage(struct window *window, const struct totals *totals, telem_error *error);
int window_commit(struct window *window, telem_error *error);

void window_close(struct window *window);

/*
 * Makes a window in `folder` that has been reset `sequence` times, for a segment that nobody can
 * see yet, and whose file is to be as `segment_file`. Returns 0 or -errno.
 */
int window_store(const char *folder, const char *file, const struct stat *segment_file,
                 uint64_t sequence, const struct totals *baseline);

/* What to add to the message of a failure; it may be empty. */
const char *window_way_out(int status, enum window_use use);

void window_release_pins(struct segment *segment);

#endif
