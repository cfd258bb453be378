#include "fields.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../base/error.h"
#include "../metric/metric.h"
#include "libtelemetry/plumbing/json_string.h"

void fields_fail(struct fields *fields, const char *format, ...)
{
    char cause[sizeof(fields->error->message)];
    va_list arguments;

    if (fields->failed)
        return;
    fields->failed = true;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof(cause), format, arguments);
    va_end(arguments);
    if (!fields->section)
        error_describe(fields->error, -EINVAL, "%s", cause);
    else if (fields->index == SIZE_MAX)
        error_describe(fields->error, -EINVAL, "%s: %s", fields->section, cause);
    else
        error_describe(fields->error, -EINVAL, "%s[%zu]: %s", fields->section, fields->index,
                       cause);
}

void *fields_allocated(struct fields *fields, void *memory)
{
    if (!memory && !fields->failed) {
        fields->failed = true;
        fail_memory(fields->error);
    }
    return memory;
}

/* False with no memory. */
static bool try_show(struct text *out, const struct json_value *value)
{
    jmp_buf no_memory;

    out->no_memory = &no_memory;
    if (setjmp(no_memory)) {
        out->no_memory = NULL;
        return false;
    }
    json_show(out, value);
    out->no_memory = NULL;
    return true;
}

/* The value's JSON, in the arena; NULL after a fault. */
static const char *shown(struct fields *fields, const struct json_value *value)
{
    struct text json = {0};
    char *copy = NULL;

    if (!fields->failed && try_show(&json, value))
        copy = arena_text(fields->arena, json.data, json.length);
    free(json.data);
    return fields_allocated(fields, copy);
}

static void fail_value(struct fields *fields, const char *what, const char *wanted,
                       const struct json_value *value)
{
    const char *json = shown(fields, value);

    if (json)
        fields_fail(fields, "'%s' must be %s, not %.60s", what, wanted, json);
}

void fields_require(struct fields *fields, struct json_value *object, const char *key)
{
    if (!json_member(object, key))
        fields_fail(fields, "'%s' is required, but is missing or null", key);
}

struct json_value *fields_get(struct fields *fields, struct json_value *object, const char *key,
                              enum json_type type)
{
    static const char *const wanted[] = {[JSON_BOOLEAN] = "true or false",
                                         [JSON_OBJECT] = "an object",
                                         [JSON_ARRAY] = "an array",
                                         [JSON_STRING] = "a string"};
    struct json_value *value = json_member(object, key);

    if (!value || json_is(value, type))
        return value;
    fail_value(fields, key, wanted[type], value);
    return NULL;
}

const char *fields_to_bytes(struct fields *fields, const char *text)
{
    char *copy = fields_allocated(fields, arena_text(fields->arena, text, strlen(text)));

    if (copy)
        json_string_restore(copy);
    return copy;
}

const char *fields_to_text(struct fields *fields, const struct json_value *value)
{
    return value->text ? fields_to_bytes(fields, value->text) : shown(fields, value);
}

const char *fields_text(struct fields *fields, struct json_value *object, const char *key)
{
    struct json_value *value = fields_get(fields, object, key, JSON_STRING);

    return value ? fields_to_bytes(fields, value->text) : NULL;
}

bool fields_flag(struct fields *fields, struct json_value *object, const char *key)
{
    return json_is_true(fields_get(fields, object, key, JSON_BOOLEAN));
}

double fields_real(struct fields *fields, struct json_value *object, const char *key)
{
    struct json_value *value = json_member(object, key);
    double real = json_to_real(value);

    if (isfinite(real))
        return real;
    if (value)
        fail_value(fields, key, "a finite number or null", value);
    return NAN;
}

uint64_t fields_to_uint(struct fields *fields, struct json_value *value, const char *what)
{
    uint64_t whole;

    if (json_to_uint(value, &whole))
        return whole;

    /* Other harnesses write 1e6 or 5.0; past 2^53 such a number may have been rounded. */
    double real = json_to_real(value);
    if (real >= 0 && real < 0x1p53 && (double)(uint64_t)real == real)
        return (uint64_t)real;
    fail_value(fields, what, "a whole number from 0 to 2^64 - 1", value);
    return 0;
}

uint64_t fields_uint(struct fields *fields, struct json_value *object, const char *key,
                     uint64_t absent)
{
    struct json_value *value = json_member(object, key);

    return value ? fields_to_uint(fields, value, key) : absent;
}

uint64_t fields_rounded(struct fields *fields, struct json_value *object, const char *key)
{
    struct json_value *value = json_member(object, key);
    uint64_t whole;

    if (json_to_uint(value, &whole))
        return whole;

    double real = json_to_real(value);
    if (real >= 0 && real < 0x1p64) {
        whole = (uint64_t)real;
        return real - (double)whole >= 0.5 ? whole + 1 : whole;
    }
    if (value)
        fail_value(fields, key, "a number from 0 up, or null", value);
    return TELEM_UNKNOWN;
}

uint32_t fields_uint32(struct fields *fields, struct json_value *object, const char *key)
{
    uint64_t value = fields_uint(fields, object, key, 0);

    if (value > UINT32_MAX)
        fail_value(fields, key, "below 2^32", json_member(object, key));
    return (uint32_t)value;
}

unsigned fields_choice(struct fields *fields, struct json_value *object, const char *key,
                       const char *const *names, unsigned absent)
{
    struct json_value *value = fields_get(fields, object, key, JSON_STRING);
    char wanted[128];
    int length = 0;

    if (!value)
        return absent;
    for (unsigned i = 0; names[i]; i++) {
        if (strcmp(names[i], value->text) == 0)
            return i;
    }
    for (unsigned i = 0; names[i]; i++)
        length += snprintf(wanted + length, sizeof(wanted) - (size_t)length, "%s\"%s\"",
                           i ? " or " : "", names[i]);
    fail_value(fields, key, wanted, value);
    return absent;
}

struct json_value *fields_array(struct fields *fields, struct json_value *object, const char *key,
                                size_t size, void **items, size_t *count)
{
    struct json_value *array = fields_get(fields, object, key, JSON_ARRAY);
    size_t length = json_length(array);

    *items = length ? fields_allocated(fields, arena_alloc(fields->arena, length, size)) : NULL;
    *count = *items ? length : 0;
    return array;
}

struct json_value *fields_item(struct fields *fields, struct json_value *array, size_t index)
{
    struct json_fault fault;

    if (fields->failed)
        return NULL;

    struct json_value *item = json_element(array, index, &fault);
    if (!item) {
        fields->failed = true;
        fields->place = fault.place;
        error_describe(fields->error, fault.code, "%s", fault.message);
    }
    return item;
}

const char *fields_item_text(struct fields *fields, struct json_value *array, size_t index,
                             const char *what)
{
    struct json_value *item = fields_item(fields, array, index);

    if (json_is(item, JSON_STRING))
        return fields_to_bytes(fields, item->text);
    fail_value(fields, what, "a list of strings", item);
    return NULL;
}

struct json_value *fields_element(struct fields *fields, struct json_value *array, size_t index)
{
    struct json_value *element = fields_item(fields, array, index);

    if (json_is(element, JSON_OBJECT))
        return element;

    const char *json = shown(fields, element);
    if (json)
        fields_fail(fields, "expected an object, not %.60s", json);
    return NULL;
}

const char *fields_required_text(struct fields *fields, struct json_value *object, const char *key)
{
    fields_require(fields, object, key);
    return fields_text(fields, object, key);
}

uint64_t fields_required_uint(struct fields *fields, struct json_value *object, const char *key)
{
    fields_require(fields, object, key);
    return fields_uint(fields, object, key, 0);
}

const telem_label *fields_labels(struct fields *fields, struct json_value *owner, size_t *count)
{
    struct json_value *object = fields_get(fields, owner, "labels", JSON_OBJECT);
    telem_label labels[TELEM_MAX_KEYS];

    *count = 0;
    if (!object)
        return NULL;
    if (object->count > TELEM_MAX_KEYS) {
        fields_fail(fields, "there are more than %d labels", TELEM_MAX_KEYS);
        return NULL;
    }
    for (const struct json_value *member = object->first; member; member = member->next) {
        telem_label *label = &labels[(*count)++];

        label->key = fields_to_bytes(fields, member->key);
        label->value = fields_required_text(fields, object, member->key);
    }
    labels_sort(labels, *count);
    for (size_t i = 1; i < *count; i++) {
        if (!fields->failed && text_compare(labels[i - 1].key, labels[i].key) == 0)
            fields_fail(fields, "the label '%.200s' is given twice", labels[i].key);
    }
    return fields_allocated(fields, arena_copy(fields->arena, labels, *count, sizeof(*labels)));
}

const telem_value *fields_values(struct fields *fields, struct json_value *object, const char *key,
                                 size_t *count)
{
    void *room;
    struct json_value *array = fields_array(fields, object, key, sizeof(telem_value), &room, count);
    telem_value *values = room;

    for (size_t i = 0; i < *count && !fields->failed; i++) {
        struct json_value *element = fields_element(fields, array, i);

        values[i].key = fields_required_text(fields, element, "key");
        values[i].value = fields_required_uint(fields, element, "value");
    }
    return values;
}

void fields_list(struct fields *fields, struct json_value *root, const char *key, struct list *list,
                 size_t size, void (*read_item)(struct fields *, struct json_value *, void *))
{
    struct json_value *array = fields_get(fields, root, key, JSON_ARRAY);
    size_t count = json_length(array);

    fields->section = key;
    for (fields->index = 0; fields->index < count && !fields->failed; fields->index++) {
        struct json_value *object = fields_element(fields, array, fields->index);
        /* All at once, since a list that doubles can end up half empty. */
        bool roomy = object && list_reserve(list, count - fields->index, size);
        void *item = fields_allocated(fields, roomy ? list_extend(list, 1, size) : NULL);

        if (item)
            read_item(fields, object, memset(item, 0, size));
    }
    fields->section = NULL;
    fields->index = SIZE_MAX;
}

const char *const *fields_texts(struct fields *fields, struct json_value *object, const char *key,
                                size_t *count)
{
    static const char *const none[1];
    void *room;
    struct json_value *array = fields_array(fields, object, key, sizeof(char *), &room, count);
    const char **texts = (const char **)room;

    for (size_t i = 0; i < *count && !fields->failed; i++)
        texts[i] = fields_item_text(fields, array, i, key);
    return *count ? texts : none;
}
