/* Values found by a key made of numbers and strings, kept in the order of their first use. */
#ifndef BASE_KEYED_H
#define BASE_KEYED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zero is an empty table. */
struct keyed {
    struct keyed_item **buckets;
    size_t bucket_count; /* a power of two */
    struct keyed_item *first;
    struct keyed_item *last;
    size_t count;
    unsigned char *key; /* the one being spelt out */
    size_t key_length;
    size_t key_capacity;
    size_t expected; /* values; set before the first, it saves growing the table */
};

/* Add a part to the key, which the next keyed_find() or keyed_get() uses up. `text` may be NULL. */
void keyed_number(struct keyed *keyed, uint64_t number);
void keyed_text(struct keyed *keyed, const char *text);
void keyed_bytes(struct keyed *keyed, const void *bytes, size_t length);

/* The key's value, or NULL. */
void *keyed_find(struct keyed *keyed);

/* The key's value, made of `size` zero bytes if it is new. It never moves. `added` may be NULL. */
void *keyed_get(struct keyed *keyed, size_t size, bool *added);

/* A lasting copy, which has the same address for equal contents; NULL for NULL. */
const void *keyed_intern(struct keyed *pool, const void *bytes, size_t length);
const char *keyed_intern_text(struct keyed *pool, const char *text);

/* The bytes of a value's key. */
const void *keyed_key(const void *value);

size_t keyed_count(const struct keyed *keyed);

/* The first value with `value` NULL, else the one after it. NULL past the last. */
void *keyed_next(const struct keyed *keyed, const void *value);

/* Pointers to all values, sorted as by qsort() unless `compare` is NULL. free() the array. */
void **keyed_sorted(const struct keyed *keyed, int (*compare)(const void *, const void *));

/* Leaves an empty table. `release`, unless NULL, frees what a value points to. */
void keyed_free(struct keyed *keyed, void (*release)(void *value));

#endif
