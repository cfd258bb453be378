/* The file that a trace or a saved copy goes to. */
#ifndef TELEM_TRACE_DESTINATION_H
#define TELEM_TRACE_DESTINATION_H

#include <telemetry/reader.h>

#include "cli/output.h"

/*
 * Opens `path` as output_open() does, unless `reader` is reading that file: overwriting a
 * segment would crash its producer. Says why if it returns false. Close `output` either way.
 */
bool destination_open(struct output *output, const char *path, const telem_reader *reader);

/* Writes a saved copy of the reader's segments and closes `output`. Says why if it fails. */
bool destination_save(struct output *output, telem_reader *reader);

#endif
