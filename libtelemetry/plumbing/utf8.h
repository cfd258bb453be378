/* Decoding and encoding UTF-8. */
#ifndef PLUMBING_UTF8_H
#define PLUMBING_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether the byte can only stand inside a character, so that text must not be cut before it. */
static inline bool utf8_continues(char byte)
{
    return ((unsigned char)byte & 0xc0U) == 0x80U;
}

/*
 * Decodes the first character of a string and returns its length in bytes. If that is not valid
 * UTF-8, returns 0 and gives the first byte.
 */
static inline size_t utf8_decode(const char *text, uint32_t *code_point)
{
    static const uint32_t least_by_length[] = {0, 0, 0x80, 0x800, 0x10000};
    unsigned char lead = (unsigned char)text[0];
    size_t length = 2;

    *code_point = lead;
    if (lead < 0x80)
        return 1;
    if (lead < 0xc2 || lead > 0xf4)
        return 0;
    if (lead >= 0xf0)
        length = 4;
    else if (lead >= 0xe0)
        length = 3;

    uint32_t value = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (!utf8_continues(text[i]))
            return 0;
        value = value << 6 | ((unsigned char)text[i] & 0x3fU);
    }

    bool is_surrogate = value >= 0xd800 && value <= 0xdfff;
    if (value < least_by_length[length] || value > 0x10ffff || is_surrogate)
        return 0;
    *code_point = value;
    return length;
}

enum { UTF8_MOST_BYTES = 4 };

/* Writes the character at `out`, and returns where the next one goes. */
static inline char *utf8_encode(char *out, uint32_t code_point)
{
    static const unsigned char leads[UTF8_MOST_BYTES] = {0x00, 0xc0, 0xe0, 0xf0};
    unsigned following = 0;

    if (code_point >= 0x10000)
        following = 3;
    else if (code_point >= 0x800)
        following = 2;
    else if (code_point >= 0x80)
        following = 1;
    *out++ = (char)(leads[following] | code_point >> (6 * following));
    for (; following > 0; following--) {
        uint32_t bits = code_point >> (6 * (following - 1));

        *out++ = (char)(0x80U | (bits & 0x3fU));
    }
    return out;
}

#endif
