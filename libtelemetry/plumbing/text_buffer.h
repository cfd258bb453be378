/* A growable string. It starts as {0}, and no call that appends to it returns a failure. */
#ifndef PLUMBING_TEXT_BUFFER_H
#define PLUMBING_TEXT_BUFFER_H

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct text {
    char *data; /* ends with NUL once anything was added; release with free() */
    size_t length;
    size_t capacity;
    /* Where to jump when memory runs out; a library must set it. With NULL, telem exits. */
    jmp_buf *no_memory;
};

/* Makes room for `extra` more bytes and a NUL. */
void text_reserve(struct text *text, size_t extra);

/* Adds `count` bytes for the caller to fill in. */
static inline char *text_extend(struct text *text, size_t count)
{
    if (text->capacity - text->length <= count)
        text_reserve(text, count);

    char *added = text->data + text->length;
    text->length += count;
    added[count] = '\0';
    return added;
}

static inline void text_add_bytes(struct text *text, const char *bytes, size_t count)
{
    memcpy(text_extend(text, count), bytes, count);
}

static inline void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

static inline void text_add_char(struct text *text, char character)
{
    text_add_bytes(text, &character, 1);
}

/* In decimal, several times faster than printf(). */
void text_add_u64(struct text *text, uint64_t value);

/* With the fewest digits that read back the same, so that 0.1 stays 0.1. */
void text_add_real(struct text *text, double value);

#endif
