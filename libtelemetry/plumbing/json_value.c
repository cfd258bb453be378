#include "json_value.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>

#include "json_writer.h"

struct json_value *json_member(const struct json_value *object, const char *key)
{
    if (!json_is(object, JSON_OBJECT))
        return NULL;
    for (struct json_value *member = object->first; member; member = member->next) {
        if (member->key[0] == key[0] && strcmp(member->key, key) == 0)
            return member->type == JSON_NULL ? NULL : member;
    }
    return NULL;
}

double json_to_real(const struct json_value *value)
{
    /* The caller's locale may expect a decimal comma. */
    locale_t plain = json_is(value, JSON_NUMBER) ? newlocale(LC_ALL_MASK, "C", NULL) : NULL;

    if (!plain)
        return NAN;

    double real = strtod_l(value->text, NULL, plain);
    freelocale(plain);
    return real;
}

bool json_to_uint(const struct json_value *value, uint64_t *whole)
{
    *whole = 0;
    if (!json_is(value, JSON_NUMBER))
        return false;
    for (const char *digit = value->text; *digit; digit++) {
        if (*digit < '0' || *digit > '9' || __builtin_mul_overflow(*whole, 10, whole) ||
            __builtin_add_overflow(*whole, *digit - '0', whole))
            return false;
    }
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): the parser bounds the depth. */
static void show_as(struct text *out, const char *key, const struct json_value *value)
{
    if (value->type == JSON_STRING) {
        json_text(out, key, value->text);
    } else if (value->text) {
        json_raw(out, key, value->text);
    } else if (value->cursor) {
        json_raw(out, key, "[...]");
    } else {
        json_raw(out, key, value->type == JSON_ARRAY ? "[" : "{");
        for (const struct json_value *inner = value->first; inner; inner = inner->next)
            show_as(out, inner->key, inner);
        text_add_char(out, value->type == JSON_ARRAY ? ']' : '}');
    }
}

void json_show(struct text *out, const struct json_value *value)
{
    show_as(out, NULL, value);
}
