#include "json_string.h"

#include <stdio.h>
#include <string.h>

#include "utf8.h"

static int hex_digit(char digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

/* The byte that `text` begins by spelling as \xNN, or 0. Only a backslash and 0x80 up are spelt. */
static int spelt_byte(const char *text)
{
    if (text[0] != '\\' || text[1] != 'x' || hex_digit(text[2]) < 0 || hex_digit(text[3]) < 0)
        return 0;

    int byte = hex_digit(text[2]) * 16 + hex_digit(text[3]);
    return byte >= 0x80 || byte == '\\' ? byte : 0;
}

void json_string_restore(char *text)
{
    char *out = text;

    while (*text) {
        int byte = spelt_byte(text);

        if (byte) {
            *out++ = (char)byte;
            text += strlen("\\xNN");
        } else {
            *out++ = *text++;
        }
    }
    *out = '\0';
}

/* Controls and line separators are escaped, so that JSON is one line and safe on a terminal. */
static bool is_control(uint32_t character)
{
    return character < 0x20 || (character >= 0x7f && character < 0xa0) || character == 0x2028 ||
           character == 0x2029;
}

struct quoted {
    char *out;
    size_t capacity;
    size_t length;
};

static void put(struct quoted *quoted, const char *bytes, size_t count)
{
    if (quoted->length + 1 < quoted->capacity) {
        size_t room = quoted->capacity - 1 - quoted->length;

        memcpy(quoted->out + quoted->length, bytes, count < room ? count : room);
    }
    quoted->length += count;
}

/* Writes the character at `text`, and returns how many bytes it had. */
static size_t put_character(struct quoted *quoted, const char *text)
{
    static const char plain[] = "\"\\\n\r\t";
    static const char escaped[] = "\"\\nrt";
    const char *special = strchr(plain, *text);
    char escape[16];
    uint32_t character;
    size_t length = utf8_decode(text, &character);

    /* Text that only looks like a spelt byte has its backslash spelt, so no two strings collide. */
    if (!length || spelt_byte(text)) {
        (void)snprintf(escape, sizeof(escape), "\\\\x%02x", (unsigned char)*text);
        put(quoted, escape, strlen(escape));
        return 1;
    }
    if (special)
        put(quoted, (char[]){'\\', escaped[special - plain]}, 2);
    else if (is_control(character))
        put(quoted, escape, (size_t)snprintf(escape, sizeof(escape), "\\u%04x", character));
    else
        put(quoted, text, length);
    return length;
}

size_t json_string_quote(char *out, size_t capacity, const char *text)
{
    struct quoted quoted = {out, capacity, 0};

    if (!text)
        return (size_t)snprintf(out, capacity, "null");
    put(&quoted, "\"", 1);
    while (*text) {
        size_t run = 0;

        while (text[run] >= ' ' && text[run] <= '~' && text[run] != '"' && text[run] != '\\')
            run++;
        put(&quoted, text, run);
        text += run;
        if (*text)
            text += put_character(&quoted, text);
    }
    put(&quoted, "\"", 1);
    if (capacity)
        out[quoted.length < capacity ? quoted.length : capacity - 1] = '\0';
    return quoted.length;
}
