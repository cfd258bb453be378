#include "json_writer.h"

#include <math.h>

#include "json_string.h"

enum { PLAIN_TEXT_BYTES = 256 };

/* The usual case, short and printable ASCII, in one pass. If false, the length is unchanged. */
static bool quote_plain(struct text *out, const char *text)
{
    char *quoted = out->data + out->length;
    size_t length = 0;

    for (; text[length]; length++) {
        unsigned char byte = (unsigned char)text[length];

        if (length == PLAIN_TEXT_BYTES || byte < ' ' || byte > '~' || byte == '"' || byte == '\\')
            return false;
        quoted[length + 1] = (char)byte;
    }
    quoted[0] = quoted[length + 1] = '"';
    quoted[length + 2] = '\0';
    out->length += length + 2;
    return true;
}

void json_quote(struct text *out, const char *text)
{
    if (out->capacity - out->length <= PLAIN_TEXT_BYTES + 2)
        text_reserve(out, PLAIN_TEXT_BYTES + 2);
    if (!text) {
        text_add(out, "null");
    } else if (!quote_plain(out, text)) {
        size_t length = json_string_quote(out->data + out->length, 1, text);

        text_reserve(out, length);
        out->length += json_string_quote(out->data + out->length, length + 1, text);
    }
}

void json_add_known(struct text *out, uint64_t value)
{
    if (value == TELEM_UNKNOWN)
        text_add(out, "null");
    else
        text_add_u64(out, value);
}

void json_real(struct text *out, const char *key, double value)
{
    json_key(out, key);
    if (isfinite(value))
        text_add_real(out, value);
    else
        text_add(out, "null");
}

void json_uints(struct text *out, const char *key, const uint64_t *list, size_t count)
{
    json_begin_list(out, key);
    for (size_t i = 0; i < count; i++)
        json_uint(out, NULL, list[i]);
    json_end_list(out);
}

void json_texts(struct text *out, const char *key, const char *const *texts, size_t count)
{
    json_begin_list(out, key);
    for (size_t i = 0; i < count; i++)
        json_text(out, NULL, texts[i]);
    json_end_list(out);
}

void json_labels(struct text *out, const char *key, const telem_label *labels, size_t count)
{
    json_begin(out, key);
    for (size_t i = 0; i < count; i++)
        json_text(out, labels[i].key ? labels[i].key : "", labels[i].value);
    json_end(out);
}

void json_values(struct text *out, const char *key, const telem_value *values, size_t count)
{
    json_begin_list(out, key);
    for (size_t i = 0; i < count; i++) {
        json_begin(out, NULL);
        json_text(out, "key", values[i].key);
        json_uint(out, "value", values[i].value);
        json_end(out);
    }
    json_end_list(out);
}

void json_ranges(struct text *out, const char *key, const telem_range *ranges, size_t count)
{
    json_begin_list(out, key);
    for (size_t i = 0; i < count; i++) {
        json_begin(out, NULL);
        json_uint(out, "offset", ranges[i].offset);
        json_uint(out, "bytes", ranges[i].bytes);
        json_end(out);
    }
    json_end_list(out);
}
