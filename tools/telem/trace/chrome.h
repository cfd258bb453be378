/* A timeline as Chrome trace JSON. */
#ifndef TELEM_TRACE_CHROME_H
#define TELEM_TRACE_CHROME_H

#include "trace/format.h"

extern const struct trace_writer chrome_writer;

#endif
