#include "base/unicode.h"

#include <string.h>
#include <wchar.h>

/* Returns the first character's length, and adds its columns to `width`. */
static size_t measure(const char *string, size_t *width)
{
    uint32_t code_point;
    size_t length = utf8_decode(string, &code_point);
    int columns = length > 1 ? wcwidth((wchar_t)code_point) : 1;

    *width += columns < 0 ? 1 : (size_t)columns;
    return length ? length : 1;
}

size_t unicode_width_of(const char *bytes, size_t length)
{
    size_t width = 0;

    for (size_t done = 0; done < length;)
        done += measure(bytes + done, &width);
    return width;
}

size_t unicode_width(const char *string)
{
    return unicode_width_of(string, strlen(string));
}

size_t unicode_prefix(const char *string, size_t width)
{
    size_t length = 0;
    size_t used = 0;

    while (string[length]) {
        size_t step = measure(string + length, &used);

        if (used > width)
            break;
        length += step;
    }
    return length;
}
