/* Formatting into a struct text, and reusing one. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdarg.h>

#include "libtelemetry/plumbing/text_buffer.h"

void text_pad(struct text *text, size_t spaces);
void text_format(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_vformat(struct text *text, const char *format, va_list values)
    __attribute__((format(printf, 2, 0)));

/* Never NULL. Valid until the next change. */
const char *text_string(const struct text *text);

/* Empties it and keeps its memory. */
void text_clear(struct text *text);
void text_free(struct text *text);

#endif
