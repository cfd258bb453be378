/* A value of a parsed JSON text. The calls take NULL for one that is missing. */
#ifndef PLUMBING_JSON_VALUE_H
#define PLUMBING_JSON_VALUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "text_buffer.h"

enum json_type { JSON_NULL, JSON_BOOLEAN, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT };

struct json_value {
    enum json_type type;
    uint32_t count;             /* of members or elements */
    const char *key;            /* of a member */
    const char *text;           /* a string's bytes; how a number, true, false or null is spelt */
    struct json_value *first;   /* member. For elements, call json_element(). */
    struct json_value *next;    /* member of the same object */
    struct json_value *current; /* json_element()'s last answer */
    struct json_cursor *cursor; /* of an array that was left in the text */
};

static inline bool json_is(const struct json_value *value, enum json_type type)
{
    return value && value->type == type;
}

/* The elements of an array; 0 for anything else. */
static inline size_t json_length(const struct json_value *array)
{
    return json_is(array, JSON_ARRAY) ? array->count : 0;
}

static inline bool json_is_true(const struct json_value *value)
{
    return json_is(value, JSON_BOOLEAN) && value->text[0] == 't';
}

/* NULL if it is missing or null, or `object` is none. */
struct json_value *json_member(const struct json_value *object, const char *key);

/* NaN unless it is a number. */
double json_to_real(const struct json_value *value);

/* Exactly. False unless it is a number of digits alone, below 2^64. */
bool json_to_uint(const struct json_value *value, uint64_t *whole);

/* Appends it as JSON on one line, for people to read. An array left in the text becomes [...]. */
void json_show(struct text *out, const struct json_value *value);

#endif
