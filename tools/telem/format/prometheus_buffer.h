/* Growing text for scrapes, where stdio's cost for each call would be most of the work. */
#ifndef TELEM_FORMAT_PROMETHEUS_BUFFER_H
#define TELEM_FORMAT_PROMETHEUS_BUFFER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Starts as all zero. Once `failed`, its text is incomplete. */
struct prometheus_buffer {
    char *bytes;
    size_t length;
    size_t capacity;
    bool failed;
};

/* Where up to `size` more bytes can be written, or NULL. The caller then raises `length`. */
static inline char *prometheus_reserve(struct prometheus_buffer *buffer, size_t size)
{
    if (buffer->capacity - buffer->length <= size) {
        size_t capacity = 2 * buffer->capacity + size + 256;
        char *bytes = realloc(buffer->bytes, capacity);

        if (!bytes) {
            buffer->failed = true;
            return NULL;
        }
        buffer->bytes = bytes;
        buffer->capacity = capacity;
    }
    return buffer->bytes + buffer->length;
}

static inline void prometheus_add(struct prometheus_buffer *buffer, const char *bytes, size_t size)
{
    char *end = size ? prometheus_reserve(buffer, size) : NULL;

    if (end) {
        memcpy(end, bytes, size);
        buffer->length += size;
    }
}

static inline void prometheus_add_string(struct prometheus_buffer *buffer, const char *string)
{
    prometheus_add(buffer, string, strlen(string));
}

static inline void prometheus_add_integer(struct prometheus_buffer *buffer, uint64_t value)
{
    size_t digits = 1;

    for (uint64_t rest = value; rest >= 10; rest /= 10)
        digits++;
    char *end = prometheus_reserve(buffer, digits);
    if (!end)
        return;
    buffer->length += digits;
    for (; digits; value /= 10)
        end[--digits] = (char)('0' + value % 10);
}

#endif
