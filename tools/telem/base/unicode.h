/* The room that UTF-8 takes on a terminal. */
#ifndef BASE_UNICODE_H
#define BASE_UNICODE_H

#include "libtelemetry/plumbing/utf8.h"

/* The columns that a string takes, once it has been through escape_terminal(). */
size_t unicode_width(const char *string);
size_t unicode_width_of(const char *bytes, size_t length);

/* The length in bytes of the longest start of such a string that takes at most `width` columns. */
size_t unicode_prefix(const char *string, size_t width);

#endif
