#include "base/text_file.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

struct decoding {
    const char *bytes;
    size_t size;
    const char *expected;
};

#define BYTES(literal) literal, sizeof(literal) - 1

Test(text_file, a_mark_and_the_line_ends_make_no_difference)
{
    static const struct decoding cases[] = {
        {BYTES("a\xc2\xb5\n"), "a\u00b5\n"},   {BYTES("\xef\xbb\xbf\x61\xc2\xb5\r\n"), "a\u00b5\n"},
        {BYTES("a\r\r\nb\r\x1a"), "a\n\nb\n"}, {BYTES("\xf0\x9f\x98\x80"), "\U0001f600"},
        {BYTES("a\n\xef\xbb\xbfz"), "a\nz"},   {BYTES(""), ""},
    };

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct text_file file;
        telem_error error;

        cr_assert(text_file_decode(&file, "f", cases[i].bytes, cases[i].size, &error), "%zu: %s", i,
                  error.message);
        cr_expect_str_eq(file.text, cases[i].expected, "case %zu", i);
        cr_expect_eq(file.length, strlen(cases[i].expected));
        free(file.text);
    }
}

Test(text_file, what_is_not_utf8_is_refused_with_its_line)
{
    static const struct decoding cases[] = {
        {BYTES("\xc2\xb5\n\xb5"), "f:2: not UTF-8"},     {BYTES("a\rb\r\n\xb5s"), "f:3: not UTF-8"},
        {BYTES("\xff\xfe\x61\0\n\0"), "f:1: not UTF-8"}, {BYTES("abc\n\nd\0e"), "f:3: not UTF-8"},
        {BYTES("a\n\xe2\x82"), "f:2: not UTF-8"},
    };

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct text_file file;
        telem_error error;

        cr_assert_not(text_file_decode(&file, "f", cases[i].bytes, cases[i].size, &error));
        cr_expect(strstr(error.message, cases[i].expected), "%s", error.message);
    }
}

Test(text_file, an_endless_file_stops_at_the_limit)
{
    struct text_file file;
    telem_error error;

    cr_assert_not(text_file_read(&file, "/dev/zero", 1, &error));
    cr_expect(strstr(error.message, "limit of 1 MiB"), "%s", error.message);
}
