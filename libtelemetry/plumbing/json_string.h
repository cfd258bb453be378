/* How any bytes become a JSON string, and come back. */
#ifndef PLUMBING_JSON_STRING_H
#define PLUMBING_JSON_STRING_H

#include <stddef.h>

/* As telem_json_quote(): a byte that is not UTF-8 becomes the four characters \xNN. */
size_t json_string_quote(char *out, size_t capacity, const char *text);

/* Turns those \xNN in a parsed string back into bytes, in place. */
void json_string_restore(char *text);

#endif
