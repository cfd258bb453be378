/* The JSON result files of Google Benchmark, pytest-benchmark and hyperfine, as samples. */
#ifndef GATE_FOREIGN_H
#define GATE_FOREIGN_H

#include "base/text_file.h"
#include "gate/samples.h"

#define FORMATS_READ                                                                               \
    "the formats that are read are telem's snapshots, and the JSON of Google Benchmark, "          \
    "pytest-benchmark and hyperfine"

enum foreign { FOREIGN_NOT, FOREIGN_READ, FOREIGN_BAD };

/*
 * Reads the document at `*at` and moves past it. NOT is for a snapshot, and for what is no JSON.
 * BAD fills `error`.
 */
enum foreign foreign_parse(struct suite *suite, const struct text_file *file, size_t *at,
                           telem_error *error);

#endif
