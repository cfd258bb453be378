/* What the fuzz targets share. A broken promise aborts, which libFuzzer reports with its input. */
#ifndef FUZZ_EXERCISE_H
#define FUZZ_EXERCISE_H

#include <stdio.h>
#include <stdlib.h>

#include <telemetry/reader.h>

#define REQUIRE(condition)                                                                         \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition), abort()))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A new, empty file in $TELEM_DIR. */
struct scratch {
    int fd;
    char path[256];
};

struct scratch scratch_open(void);
void scratch_remove(const struct scratch *scratch);

/* Replaces the file's contents. */
void overwrite(int fd, const void *bytes, size_t size);

/* A failure must say why. Clears `error` for the next one. */
void require_reason(telem_error *error);

/*
 * Reads all that the snapshot holds, and frees it. NULL is a failure, which `error` must explain.
 */
void exercise_snapshot(telem_snapshot *snapshot, telem_error *error);

/*
 * Takes snapshots, follows a cursor, saves a copy and reads that. Returns how many of them failed.
 */
unsigned exercise_reader(telem_reader *reader);

/* The same for a saved copy, which may hold no process. */
unsigned exercise_copy(telem_reader *reader);

#endif
