/*
 * The JSON writer, cheap enough for millions of records a second. Each call appends one value: a
 * member named `key`, or with `key` NULL an element of a list or a whole document. Commas follow
 * from the text's last character, so there is no state. Keys and texts may be any bytes.
 */
#ifndef PLUMBING_JSON_WRITER_H
#define PLUMBING_JSON_WRITER_H

#include <telemetry/reader.h>

#include "text_buffer.h"

/* A string with its quotes, or null, and no comma. */
void json_quote(struct text *out, const char *text);

/* Only the comma and the key, for a value that the caller spells. */
static inline __attribute__((always_inline)) void json_key(struct text *out, const char *key)
{
    int last = out->length ? out->data[out->length - 1] : '\n';
    bool first = last == '{' || last == '[' || last == ':' || last == '\n';

    /* Our own literals need no escaping, and are most of a trace. */
    if (key && __builtin_constant_p(strlen(key))) {
        size_t comma = first ? 0 : 1;
        char *at = text_extend(out, comma + strlen("\"\":") + strlen(key));

        at[0] = ','; /* overwritten if there is to be none */
        at += comma;
        *at++ = '"';
        at = mempcpy(at, key, strlen(key));
        memcpy(at, "\":", sizeof("\":"));
        return;
    }
    if (!first)
        text_add_char(out, ',');
    if (key) {
        json_quote(out, key);
        text_add_char(out, ':');
    }
}

#define json_raw(out, key, json) (json_key(out, key), text_add(out, json))
#define json_begin(out, key) json_raw(out, key, "{")
#define json_end(out) text_add_char(out, '}')
#define json_begin_list(out, key) json_raw(out, key, "[")
#define json_end_list(out) text_add_char(out, ']')
#define json_end_line(out) text_add(out, "}\n")
#define json_flag(out, key, value) json_raw(out, key, (value) ? "true" : "false")
#define json_uint(out, key, value) (json_key(out, key), text_add_u64(out, value))
#define json_text(out, key, text) (json_key(out, key), json_quote(out, text))
#define json_known(out, key, value) (json_key(out, key), json_add_known(out, value))

/* null for TELEM_UNKNOWN. */
void json_add_known(struct text *out, uint64_t value);
/* null unless it is finite. */
void json_real(struct text *out, const char *key, double value);
void json_uints(struct text *out, const char *key, const uint64_t *list, size_t count);
void json_texts(struct text *out, const char *key, const char *const *texts, size_t count);
/* {"key":"value"} */
void json_labels(struct text *out, const char *key, const telem_label *labels, size_t count);
/* [{"key":"m","value":64}] */
void json_values(struct text *out, const char *key, const telem_value *values, size_t count);
/* [{"offset":0,"bytes":64}] */
void json_ranges(struct text *out, const char *key, const telem_range *ranges, size_t count);

#endif
