/* The members of jobs whose figures are missing: over their whole lives, and by window. */
#ifndef READ_ATTACH_DROPPED_H
#define READ_ATTACH_DROPPED_H

#include <telemetry/reader.h>

#include "../base/arena.h"

/* Those since `window` was last reset, and those that may still run; with NULL, all. */
uint64_t dropped_processes(const telem_reader *reader, const char *window);

struct dropped_reset;

/* Notes in `arena` what a reset of `window` has to write, or NULL. False with no memory. */
bool dropped_note(const telem_reader *reader, const char *window, struct arena *arena,
                  struct dropped_reset **reset);

/* Returns 0 or -errno. `reset` may be NULL. */
int dropped_commit(const struct dropped_reset *reset, telem_error *error);

#endif
