#include "cli/message.h"

#include <stdio.h>

#include "base/text.h"
#include "text/escape.h"

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list values)
{
    struct text raw = {0};
    struct text line = {0};

    text_vformat(&raw, format, values);
    text_add(&line, "telem: ");
    escape_terminal(&line, text_string(&raw));
    text_add_char(&line, '\n');
    (void)fputs(text_string(&line), stderr);
    text_free(&raw);
    text_free(&line);
}

void remark(const char *format, ...)
{
    va_list values;

    va_start(values, format);
    say(format, values);
    va_end(values);
}

int fail(const char *format, ...)
{
    va_list values;

    va_start(values, format);
    say(format, values);
    va_end(values);
    return STATUS_ERROR;
}

bool refuse(const char *format, ...)
{
    va_list values;

    va_start(values, format);
    say(format, values);
    va_end(values);
    return false;
}
