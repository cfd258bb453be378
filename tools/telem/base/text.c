#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

void text_pad(struct text *text, size_t spaces)
{
    memset(text_extend(text, spaces), ' ', spaces);
}

void text_vformat(struct text *text, const char *format, va_list values)
{
    va_list again;
    int length;

    text_reserve(text, 64);
    va_copy(again, values);
    length = vsnprintf(text->data + text->length, text->capacity - text->length, format, values);
    if (length > 0 && (size_t)length >= text->capacity - text->length) {
        text_reserve(text, (size_t)length);
        length = vsnprintf(text->data + text->length, (size_t)length + 1, format, again);
    }
    va_end(again);
    text->length += length > 0 ? (size_t)length : 0;
    text->data[text->length] = '\0';
}

void text_format(struct text *text, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    text_vformat(text, format, values);
    va_end(values);
}

const char *text_string(const struct text *text)
{
    return text->data ? text->data : "";
}

void text_clear(struct text *text)
{
    text->length = 0;
    if (text->data)
        text->data[0] = '\0';
}

void text_free(struct text *text)
{
    free(text->data);
    *text = (struct text){0};
}
