#include "model/rules/amount.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MAX_DIGITS 40
#define MAX_EXPONENT 300

static const struct unit {
    const char *name;
    enum dimension dimension;
    int power_of_ten;
    double factor;
} units[] = {
    {"ns", DIMENSION_TIME, 0, 1},        {"us", DIMENSION_TIME, 3, 1},
    {"\u00b5s", DIMENSION_TIME, 3, 1},   {"\u03bcs", DIMENSION_TIME, 3, 1},
    {"ms", DIMENSION_TIME, 6, 1},        {"s", DIMENSION_TIME, 9, 1},
    {"sec", DIMENSION_TIME, 9, 1},       {"seconds", DIMENSION_TIME, 9, 1},
    {"min", DIMENSION_TIME, 9, 60},      {"h", DIMENSION_TIME, 9, 3600},
    {"B", DIMENSION_BYTES, 0, 1},        {"byte", DIMENSION_BYTES, 0, 1},
    {"bytes", DIMENSION_BYTES, 0, 1},    {"kB", DIMENSION_BYTES, 3, 1},
    {"MB", DIMENSION_BYTES, 6, 1},       {"GB", DIMENSION_BYTES, 9, 1},
    {"TB", DIMENSION_BYTES, 12, 1},      {"KiB", DIMENSION_BYTES, 0, 0x1p10},
    {"MiB", DIMENSION_BYTES, 0, 0x1p20}, {"GiB", DIMENSION_BYTES, 0, 0x1p30},
    {"TiB", DIMENSION_BYTES, 0, 0x1p40}, {"%", DIMENSION_NUMBER, -2, 1},
    {"", DIMENSION_NUMBER, 0, 1},
};

static const char *const unit_hints[] = {
    [DIMENSION_NUMBER] = "sizes take B, KiB, MiB, GiB, TiB, kB, MB, GB or TB, durations ns, us, ms "
                         "or s, and counts none",
    [DIMENSION_BYTES] = "sizes take B, KiB, MiB, GiB, TiB, kB, MB, GB or TB",
    [DIMENSION_TIME] = "durations take ns, us, ms or s",
};

/* Kept as digits and a power of ten, so that 0.3 ms is rounded once and is exactly 300,000 ns. */
struct decimal {
    bool negative;
    char digits[MAX_DIGITS + 1];
    size_t digit_count;
    int exponent;
    bool looks_grouped;
};

bool fail_with(char cause[CAUSE_SIZE], const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(cause, CAUSE_SIZE, format, arguments);
    va_end(arguments);
    return false;
}

/* The length of the blank with which `text` starts, or 0. */
static size_t first_blank(const char *text)
{
    static const char *const blanks[] = {" ", "\t", "\f", "\u00a0", "\u2009", "\u202f", "\u200b"};

    if (isgraph((unsigned char)*text))
        return 0;
    for (size_t i = 0; i < sizeof blanks / sizeof *blanks; i++)
        if (strncmp(text, blanks[i], strlen(blanks[i])) == 0)
            return strlen(blanks[i]);
    return 0;
}

size_t blank_length(const char *text)
{
    size_t length = 0;

    for (size_t blank = first_blank(text); blank; blank = first_blank(text + length))
        length += blank;
    return length;
}

static size_t word_length(const char *text)
{
    size_t length = 0;

    while (text[length] && !blank_length(text + length))
        length++;
    return length;
}

/* Looks up the first word of `text`; `rest` receives the word after it. */
static const struct unit *find_unit(const char *text, const char **rest)
{
    const char *name = text + blank_length(text);
    size_t length = word_length(name);

    *rest = name + length + blank_length(name + length);
    for (size_t i = 0; i < sizeof units / sizeof *units; i++)
        if (strlen(units[i].name) == length && strncasecmp(units[i].name, name, length) == 0)
            return &units[i];
    return NULL;
}

struct amount amount_of_unit(const char *unit)
{
    const char *rest;
    const struct unit *known = unit ? find_unit(unit, &rest) : NULL;

    if (!known || *rest || known->dimension == DIMENSION_NUMBER)
        return (struct amount){.value = 1};
    return (struct amount){.value = powl(10, known->power_of_ten) * known->factor,
                           .dimension = known->dimension};
}

static int take_digits(const char **text, struct decimal *number)
{
    const char *at = *text;
    int taken = 0;

    while (isdigit((unsigned char)*at) && number->digit_count < MAX_DIGITS) {
        number->digits[number->digit_count++] = *at++;
        taken++;
        if (at[0] == '_' && isdigit((unsigned char)at[1]))
            at++;
    }
    *text = at;
    return taken;
}

static bool is_exponent(const char *at)
{
    if (*at != 'e' && *at != 'E')
        return false;
    at++;
    if (*at == '-' || *at == '+')
        at++;
    return isdigit((unsigned char)*at);
}

static const char *take_decimal(const char *at, struct decimal *number)
{
    static const char minus_sign[] = "\u2212";

    if (strncmp(at, minus_sign, strlen(minus_sign)) == 0) {
        number->negative = true;
        at += strlen(minus_sign);
    } else if (*at == '-' || *at == '+') {
        number->negative = *at++ == '-';
    }

    int whole = take_digits(&at, number);

    if (*at == '.') {
        at++;
        number->exponent = -take_digits(&at, number);
        number->looks_grouped =
            number->exponent == -3 && whole >= 1 && whole <= 3 && number->digits[0] != '0';
    }
    if (is_exponent(at)) {
        char *end;
        long exponent = strtol(at + 1, &end, 10);

        number->exponent += (int)fmax(-MAX_EXPONENT, fmin(MAX_EXPONENT, (double)exponent));
        number->looks_grouped = false;
        at = end;
    }
    return at;
}

static bool check_after_number(const char *text, const char *after, char cause[CAUSE_SIZE])
{
    if (isdigit((unsigned char)*after))
        return fail_with(cause, "the number has more than %d digits; shorten it", MAX_DIGITS);
    if (*after == ',' && isdigit((unsigned char)after[1]))
        return fail_with(cause,
                         "'%.60s' is ambiguous, since a comma can group digits or mark decimals; "
                         "write 1500 or 1_500 for the one and 1.5 for the other",
                         text);
    if ((*after && strchr(".'", *after) && isdigit((unsigned char)after[1])) ||
        isdigit((unsigned char)after[blank_length(after)]))
        return fail_with(cause, "'%.60s' is not one number; group digits with _, as in 1_500_000",
                         text);
    return true;
}

bool amount_parse(const char *text, enum dimension expected, struct amount *amount,
                  char cause[CAUSE_SIZE])
{
    struct decimal number = {0};

    text += blank_length(text);

    const char *at = take_decimal(text, &number);
    if (number.digit_count == 0)
        return fail_with(
            cause, "expected a number, such as 120, 2.5ms or 64 MiB, but found '%.60s'", text);
    if (!check_after_number(text, at, cause))
        return false;
    at += blank_length(at);

    size_t length = word_length(at);
    const char *rest;
    const struct unit *unit = find_unit(at, &rest);
    char spelled[MAX_DIGITS + 16];

    if (!unit)
        return fail_with(cause, "unknown unit '%.*s'; %s", length > 60 ? 60 : (int)length, at,
                         unit_hints[expected]);
    if (*rest)
        return fail_with(cause, "unexpected '%.60s' after the limit; a comment starts with #",
                         rest);
    (void)snprintf(spelled, sizeof spelled, "%se%d", number.digits,
                   number.exponent + unit->power_of_ten);

    long double size = strtold(spelled, NULL) * unit->factor;

    if (size >= 1e200L)
        return fail_with(cause, "'%.60s' is too large; limits stay below 1e200", text);
    *amount = (struct amount){.value = number.negative ? -size : size,
                              .dimension = unit->dimension,
                              .percent = unit->name[0] == '%',
                              .looks_grouped = number.looks_grouped && !unit->name[0]};
    return true;
}
