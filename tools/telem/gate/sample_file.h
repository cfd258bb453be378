/* Reading a file of samples. */
#ifndef GATE_SAMPLE_FILE_H
#define GATE_SAMPLE_FILE_H

#include "base/text_file.h"
#include "gate/samples.h"

#define SAMPLE_FILE_LIMIT_MIB 1024

/*
 * Adds the file's snapshots, which may stand alone or in arrays, and the results of the harnesses
 * that foreign.h knows. Fails if there is none.
 */
bool suite_parse(struct suite *suite, const struct text_file *file, telem_error *error);

#endif
