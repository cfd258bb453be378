#include "base/keyed.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "libtelemetry/plumbing/hash.h"

enum { FIRST_BUCKETS = 16 };

struct key {
    const unsigned char *bytes;
    size_t length;
    uint64_t hash;
};

/* One allocation: this, the value, then the key's bytes. */
struct keyed_item {
    struct key key;
    struct keyed_item *next; /* in the order of first use */
    struct keyed_item *next_in_bucket;
    max_align_t value[]; /* some values hold a long double */
};

static struct keyed_item *item_of(const void *value)
{
    return (struct keyed_item *)((char *)value - offsetof(struct keyed_item, value));
}

/* Uses up the key being spelt. */
static struct key take_key(struct keyed *keyed)
{
    struct key key = {keyed->key, keyed->key_length, hash_words(0, keyed->key, keyed->key_length)};

    keyed->key_length = 0;
    return key;
}

static bool keys_equal(const struct key *left, const struct key *right)
{
    return left->hash == right->hash && left->length == right->length &&
           memcmp(left->bytes, right->bytes, left->length) == 0;
}

void keyed_bytes(struct keyed *keyed, const void *bytes, size_t length)
{
    size_t end = keyed->key_length + length;

    if (end >= keyed->key_capacity)
        keyed->key = memory_reserve(keyed->key, &keyed->key_capacity, end + 1, 1);
    memcpy(keyed->key + keyed->key_length, bytes, length);
    keyed->key_length = end;
}

void keyed_number(struct keyed *keyed, uint64_t number)
{
    keyed_bytes(keyed, &number, sizeof number);
}

void keyed_text(struct keyed *keyed, const char *text)
{
    keyed_bytes(keyed, text ? "+" : "-", 1);
    if (text)
        keyed_bytes(keyed, text, strlen(text) + 1);
}

static struct keyed_item **bucket_of(const struct keyed *keyed, const struct key *key)
{
    return &keyed->buckets[key->hash & (keyed->bucket_count - 1)];
}

static void *look_up(const struct keyed *keyed, const struct key *key)
{
    if (!keyed->buckets)
        return NULL;
    for (struct keyed_item *item = *bucket_of(keyed, key); item; item = item->next_in_bucket)
        if (keys_equal(&item->key, key))
            return item->value;
    return NULL;
}

static void put_in_bucket(struct keyed *keyed, struct keyed_item *item)
{
    struct keyed_item **bucket = bucket_of(keyed, &item->key);

    item->next_in_bucket = *bucket;
    *bucket = item;
}

static void add_buckets(struct keyed *keyed)
{
    size_t count = FIRST_BUCKETS;

    while (count <= keyed->count || count < keyed->expected)
        count *= 2;
    free((void *)keyed->buckets);
    keyed->buckets = (struct keyed_item **)memory_zeroed(count, sizeof(struct keyed_item *));
    keyed->bucket_count = count;
    for (struct keyed_item *item = keyed->first; item; item = item->next)
        put_in_bucket(keyed, item);
}

static void insert(struct keyed *keyed, struct keyed_item *item)
{
    if (keyed->count == keyed->bucket_count)
        add_buckets(keyed);
    put_in_bucket(keyed, item);
    if (keyed->last)
        keyed->last->next = item;
    else
        keyed->first = item;
    keyed->last = item;
    keyed->count++;
}

void *keyed_find(struct keyed *keyed)
{
    struct key key = take_key(keyed);

    return look_up(keyed, &key);
}

void *keyed_get(struct keyed *keyed, size_t size, bool *added)
{
    struct key key = take_key(keyed);
    void *value = look_up(keyed, &key);

    if (added)
        *added = !value;
    if (value)
        return value;

    struct keyed_item *item = memory_zeroed(1, sizeof *item + size + key.length);
    item->key = key;
    item->key.bytes = memcpy((char *)item->value + size, key.bytes, key.length);
    insert(keyed, item);
    return item->value;
}

const void *keyed_intern(struct keyed *pool, const void *bytes, size_t length)
{
    if (!bytes)
        return NULL;
    keyed_bytes(pool, bytes, length);
    /* An empty value has the address of the key's copy. */
    return keyed_get(pool, 0, NULL);
}

const char *keyed_intern_text(struct keyed *pool, const char *text)
{
    return keyed_intern(pool, text, text ? strlen(text) + 1 : 0);
}

const void *keyed_key(const void *value)
{
    return item_of(value)->key.bytes;
}

size_t keyed_count(const struct keyed *keyed)
{
    return keyed->count;
}

void *keyed_next(const struct keyed *keyed, const void *value)
{
    struct keyed_item *item = value ? item_of(value)->next : keyed->first;

    return item ? item->value : NULL;
}

void **keyed_sorted(const struct keyed *keyed, int (*compare)(const void *, const void *))
{
    void **values = memory_zeroed(keyed_count(keyed), sizeof(void *));
    size_t count = 0;

    for (void *value = NULL; (value = keyed_next(keyed, value));)
        values[count++] = value;
    if (compare)
        qsort(values, count, sizeof(void *), compare);
    return values;
}

void keyed_free(struct keyed *keyed, void (*release)(void *value))
{
    while (keyed->first) {
        struct keyed_item *item = keyed->first;

        keyed->first = item->next;
        if (release)
            release(item->value);
        free(item);
    }
    free((void *)keyed->buckets);
    free(keyed->key);
    *keyed = (struct keyed){0};
}
