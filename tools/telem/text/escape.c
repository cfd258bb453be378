#include "text/escape.h"

#include <langinfo.h>
#include <wchar.h>

#include "base/unicode.h"

typedef void add_ascii_function(struct text *out, char character);

/* Controls, line separators, what reorders its neighbours, and what XML forbids. */
static bool is_unsafe(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200e ||
           code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

static bool locale_shows(uint32_t code)
{
    return code < 0x80 ||
           (strcmp(nl_langinfo(CODESET), "UTF-8") == 0 && wcwidth((wchar_t)code) >= 0);
}

static void add_escaped_byte(struct text *out, char byte, add_ascii_function *add_ascii)
{
    add_ascii(out, '\\');
    if (byte == '\n')
        text_add_char(out, 'n');
    else if (byte == '\t')
        text_add_char(out, 't');
    else if (byte == '\r')
        text_add_char(out, 'r');
    else
        text_format(out, "x%02x", (unsigned char)byte);
}

static void add_visible(struct text *out, const char *raw, add_ascii_function *add_ascii,
                        bool for_locale)
{
    while (raw && *raw) {
        uint32_t code;
        size_t length = utf8_decode(raw, &code);

        if (length == 0 || is_unsafe(code) || (for_locale && !locale_shows(code))) {
            add_escaped_byte(out, *raw++, add_ascii);
        } else if (length == 1) {
            add_ascii(out, *raw++);
        } else {
            text_add_bytes(out, raw, length);
            raw += length;
        }
    }
}

void escape_terminal(struct text *out, const char *raw)
{
    add_visible(out, raw, text_add_char, true);
}

static void add_csv_ascii(struct text *out, char character)
{
    if (character == '"')
        text_add_char(out, '"');
    text_add_char(out, character);
}

void escape_csv(struct text *out, const char *raw)
{
    bool quoted = raw && strpbrk(raw, "\",;");

    if (quoted)
        text_add_char(out, '"');
    if (raw && strspn(raw + strspn(raw, " "), "=+-@") > 0)
        text_add_char(out, '\'');
    add_visible(out, raw, add_csv_ascii, false);
    if (quoted)
        text_add_char(out, '"');
}

static void add_xml_ascii(struct text *out, char character)
{
    static const char special[] = "<>&\"'";
    static const char *const entities[] = {"&lt;", "&gt;", "&amp;", "&quot;", "&#39;"};
    const char *found = strchr(special, character);

    if (found)
        text_add(out, entities[found - special]);
    else
        text_add_char(out, character);
}

void escape_xml(struct text *out, const char *raw)
{
    add_visible(out, raw, add_xml_ascii, false);
}

static void add_markdown_ascii(struct text *out, char character)
{
    if (strchr("\\`*_[]|~#!$@", character))
        text_add_char(out, '\\');
    if (strchr("<>&", character))
        add_xml_ascii(out, character);
    else
        text_add_char(out, character);
}

void escape_markdown(struct text *out, const char *raw)
{
    add_visible(out, raw, add_markdown_ascii, false);
}

void escape_shell(struct text *out, const char *raw)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+.,/:@%";

    if (raw && *raw && !raw[strspn(raw, plain)]) {
        text_add(out, raw);
        return;
    }
    text_add_char(out, '\'');
    for (; raw && *raw; raw++) {
        if (*raw == '\'')
            text_add(out, "'\\''");
        else
            text_add_char(out, *raw);
    }
    text_add_char(out, '\'');
}
