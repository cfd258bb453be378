#include "text_buffer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SPARE_BYTES = 16, TELEM_ERROR_STATUS = 2 };

static _Noreturn void run_out_of_memory(const struct text *text)
{
    if (text->no_memory)
        longjmp(*text->no_memory, 1);
    (void)fputs("telem: out of memory\n", stderr);
    exit(TELEM_ERROR_STATUS);
}

void text_reserve(struct text *text, size_t extra)
{
    size_t needed = text->length + extra + 1;

    if (needed > text->capacity) {
        size_t capacity = needed > text->capacity * 2 ? needed + SPARE_BYTES : text->capacity * 2;
        char *data = realloc(text->data, capacity);

        if (!data)
            run_out_of_memory(text);
        text->data = data;
        text->capacity = capacity;
    }
    text->data[text->length] = '\0';
}

void text_add_u64(struct text *text, uint64_t value)
{
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    char digits[20];
    size_t first = sizeof(digits);

    /* Two digits a division: traces are mostly numbers. */
    do {
        first -= 2;
        memcpy(digits + first, pairs + value % 100 * 2, 2);
        value /= 100;
    } while (value);
    first += digits[first] == '0';
    text_add_bytes(text, digits + first, sizeof(digits) - first);
}

void text_add_real(struct text *text, double value)
{
    char digits[32];

    /* Most are whole, and this spares them printf(). From 1e15 on it writes an exponent. */
    if (!signbit(value) && value < 1e15 && (double)(uint64_t)value == value) {
        text_add_u64(text, (uint64_t)value);
        return;
    }
    for (int precision = 15; precision <= 17; precision++) {
        (void)snprintf(digits, sizeof(digits), "%.*g", precision, value);
        if (precision == 17 || strtod(digits, NULL) == value)
            break;
    }
    text_add(text, digits);
}
