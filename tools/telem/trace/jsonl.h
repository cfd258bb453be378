/* A timeline as JSON Lines. */
#ifndef TELEM_TRACE_JSONL_H
#define TELEM_TRACE_JSONL_H

#include "trace/format.h"

extern const struct trace_writer jsonl_writer;

#endif
