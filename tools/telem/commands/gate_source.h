/* Where `check` and `compare` get samples, besides files of snapshots. */
#ifndef COMMANDS_GATE_SOURCE_H
#define COMMANDS_GATE_SOURCE_H

#include <limits.h>

#include "gate/samples.h"

enum source { SOURCE_UNREADABLE, SOURCE_COPIES, SOURCE_OTHER };

/*
 * Whether a path, or "-", holds saved copies; then `target` names them. It says why if it cannot
 * tell.
 */
enum source source_classify(const char *source, char target[PATH_MAX]);

/*
 * Adds a sample of the window with what `budget` asks of it, and closes the reader. Either may be
 * NULL. False after a message.
 */
bool source_sample(struct suite *suite, telem_reader *reader, const char *window,
                   const struct budget *budget);

#endif
