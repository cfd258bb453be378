/* What telem says on stderr. */
#ifndef CLI_MESSAGE_H
#define CLI_MESSAGE_H

#include <stdbool.h>

#include "base/status.h"

/* Prints "telem: ", the message and a newline. Escapes all of it, so pass users' text raw. */
void remark(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same, for the thing, the cause and the way out of a failure. Returns STATUS_ERROR. */
int fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same, but returns false. */
bool refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
