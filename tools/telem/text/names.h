/* Names of metrics and kernels, and how long ones are shortened. */
#ifndef TEXT_NAMES_H
#define TEXT_NAMES_H

#include <telemetry/reader.h>

#include "base/text.h"

/* Up to name_row(), these append users' raw bytes: escape the result for where it goes. */

/* {device="gpu0",rank="1"}, with \ before a quote or backslash in a value; nothing if none. */
void name_labels(struct text *out, const telem_label *labels, size_t count);

/* upload_bytes{device="gpu0"}, and for a kernel its precision: matmul{provider="a"} [f32] */
void name_metric(struct text *out, const telem_metric *metric);

/* m=64 n=128 */
void name_values(struct text *out, const telem_value *values, size_t count);

/* "m=64 n=128" or "in step > forward"; in brackets, words for an empty or a null row. */
void name_row(struct text *out, const telem_row *row, telem_by by);

/*
 * Makes each `out[i]` the name `whole[i]` in at most `width` columns. Names that are too long keep
 * what tells them from the others, then the function's own name and its labels. If that leaves two
 * alike, both end in a tag such as #3fa2. Nothing is escaped.
 */
void names_shorten(struct text *out, const char *const *whole, size_t count, size_t width);

/* Appends one name by itself, escaped for a terminal. */
void name_shorten(struct text *out, const char *raw, size_t width);

/* Its host, if it is among copies that may be of several. Otherwise NULL. */
const char *shown_host(const telem_process *process);

/* " on gpu-07", escaped for a terminal, or nothing if shown_host() has none. */
void name_host(struct text *out, const telem_process *process);

/* "rank 5 on gpu-07", for a process that has a rank. */
void name_rank(struct text *out, const telem_process *process);

/* "pid 4242 on gpu-07", or with a rank: "rank 5 on gpu-07, pid 4242". */
void name_pid(struct text *out, const telem_process *process);

/* After a count of processes: " and 4,120 folded", or nothing for 0. */
void name_folded(struct text *out, uint64_t count);

#endif
