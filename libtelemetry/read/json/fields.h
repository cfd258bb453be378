/* Typed access to the members of a JSON object. The first fault sticks, and names its place. */
#ifndef READ_JSON_FIELDS_H
#define READ_JSON_FIELDS_H

#include <telemetry/reader.h>

#include "../base/arena.h"
#include "libtelemetry/plumbing/json_tree.h"

struct fields {
    struct arena *arena; /* receives the strings */
    telem_error *error;
    const char *section; /* the top-level key that is being read, or NULL */
    size_t index;        /* within it, or SIZE_MAX */
    const char *place;   /* of a fault: where the syntax is wrong, else where the snapshot starts */
    bool failed;
};

void fields_fail(struct fields *fields, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Passes `memory` on, and fails if it is NULL. */
void *fields_allocated(struct fields *fields, void *memory);

/* Fails unless the member is there and not null. */
void fields_require(struct fields *fields, struct json_value *object, const char *key);

/* A member that is missing, null or at fault gives NULL, false, NaN, 0 or `absent`. */
struct json_value *fields_get(struct fields *fields, struct json_value *object, const char *key,
                              enum json_type type);
const char *fields_text(struct fields *fields, struct json_value *object, const char *key);
const char *const *fields_texts(struct fields *fields, struct json_value *object, const char *key,
                                size_t *count);
bool fields_flag(struct fields *fields, struct json_value *object, const char *key);
double fields_real(struct fields *fields, struct json_value *object, const char *key);
uint32_t fields_uint32(struct fields *fields, struct json_value *object, const char *key);
uint64_t fields_uint(struct fields *fields, struct json_value *object, const char *key,
                     uint64_t absent);

/* A measured amount, which may have a fraction; TELEM_UNKNOWN if it is absent. */
uint64_t fields_rounded(struct fields *fields, struct json_value *object, const char *key);

/* The index of the member's text in `names`, which ends with NULL. */
unsigned fields_choice(struct fields *fields, struct json_value *object, const char *key,
                       const char *const *names, unsigned absent);

/* The array `key`, its length, and in `items` room for as many of `size` bytes. */
struct json_value *fields_array(struct fields *fields, struct json_value *object, const char *key,
                                size_t size, void **items, size_t *count);

/* As json_element(); NULL after a fault. */
struct json_value *fields_item(struct fields *fields, struct json_value *array, size_t index);

/* The same for one that must be a string, in an array that `what` names, or an object. */
const char *fields_item_text(struct fields *fields, struct json_value *array, size_t index,
                             const char *what);
struct json_value *fields_element(struct fields *fields, struct json_value *array, size_t index);

/* A value that is no member; `what` names it in a message. */
uint64_t fields_to_uint(struct fields *fields, struct json_value *value, const char *what);

/* The bytes that a JSON string stands for. */
const char *fields_to_bytes(struct fields *fields, const char *text);

/* A string's bytes, or the JSON of any other value. */
const char *fields_to_text(struct fields *fields, const struct json_value *value);

const char *fields_required_text(struct fields *fields, struct json_value *object, const char *key);
uint64_t fields_required_uint(struct fields *fields, struct json_value *object, const char *key);

/* The member "labels", sorted. */
const telem_label *fields_labels(struct fields *fields, struct json_value *owner, size_t *count);

/* A list of "key" and "value". */
const telem_value *fields_values(struct fields *fields, struct json_value *object, const char *key,
                                 size_t *count);

/* Appends an item of `size` bytes to `list` for each object of the top-level array `key`. */
void fields_list(struct fields *fields, struct json_value *root, const char *key, struct list *list,
                 size_t size, void (*read_item)(struct fields *, struct json_value *, void *));

#endif
