#include "json_syntax.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <yajl/yajl_parse.h>

enum { QUOTED_BYTES = 40, MOST_ALLOCATIONS = 12 };

enum last_token { AFTER_OPENING, AFTER_KEY, AFTER_VALUE };

struct scanner {
    const struct json_scan *scan;
    yajl_handle yajl;
    const char *piece;    /* the place in the text of what yajl is reading */
    size_t word_length;   /* of a NaN or Infinity there, for which it was given null */
    const char *accepted; /* the last token's end */
    enum last_token last;
    unsigned depth;
    bool is_object[JSON_DEEPEST];
    void *allocations[MOST_ALLOCATIONS]; /* yajl's; it has eight at most */
    jmp_buf no_memory;
};

bool json_fail(struct json_fault *fault, int code, const char *place, const char *format, ...)
{
    va_list values;

    fault->code = code;
    fault->place = place;
    va_start(values, format);
    (void)vsnprintf(fault->message, sizeof(fault->message), format, values);
    va_end(values);
    return false;
}

static bool is_space(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

const char *json_skip_space(const char *at, const char *limit)
{
    while (at < limit && is_space(*at))
        at++;
    return at;
}

const char *json_token_start(const struct json_token *token)
{
    const char *at = json_skip_space(token->after, token->end);

    return *at == ',' || *at == ':' ? json_skip_space(at + 1, token->end) : at;
}

/* Memory. Every block is noted, so that all can be freed after a jump out of yajl. */

static void **slot_of(struct scanner *scanner, const void *block)
{
    for (size_t i = 0; i < MOST_ALLOCATIONS; i++) {
        if (scanner->allocations[i] == block)
            return &scanner->allocations[i];
    }
    longjmp(scanner->no_memory, 1);
}

static void *resize_block(void *context, void *block, size_t size)
{
    struct scanner *scanner = context;
    void **slot = slot_of(scanner, block);
    void *resized = realloc(block, size);

    if (!resized)
        longjmp(scanner->no_memory, 1);
    *slot = resized;
    return resized;
}

static void *new_block(void *context, size_t size)
{
    return resize_block(context, NULL, size);
}

static void free_block(void *context, void *block)
{
    *slot_of(context, block) = NULL;
    free(block);
}

/* Tokens. */

static int pass_on(struct scanner *scanner, enum json_token_kind kind, enum json_type type,
                   const void *bytes, size_t length)
{
    size_t read = scanner->word_length;

    if (!read)
        read = yajl_get_bytes_consumed(scanner->yajl);

    struct json_token token = {
        kind, type, bytes, length, scanner->depth, scanner->accepted, scanner->piece + read};
    scanner->accepted = token.end;
    scanner->last = kind == JSON_TOKEN_KEY ? AFTER_KEY : AFTER_VALUE;
    return scanner->scan->take(scanner->scan->context, &token);
}

static int on_null(void *scanner)
{
    return pass_on(scanner, JSON_TOKEN_VALUE, JSON_NULL, "null", strlen("null"));
}

static int on_boolean(void *scanner, int is_true)
{
    const char *word = is_true ? "true" : "false";

    return pass_on(scanner, JSON_TOKEN_VALUE, JSON_BOOLEAN, word, strlen(word));
}

static int on_number(void *scanner, const char *digits, size_t length)
{
    return pass_on(scanner, JSON_TOKEN_VALUE, JSON_NUMBER, digits, length);
}

static int on_string(void *scanner, const unsigned char *bytes, size_t length)
{
    return pass_on(scanner, JSON_TOKEN_VALUE, JSON_STRING, bytes, length);
}

static int on_key(void *scanner, const unsigned char *bytes, size_t length)
{
    return pass_on(scanner, JSON_TOKEN_KEY, JSON_STRING, bytes, length);
}

static int on_opening(struct scanner *scanner, enum json_type type)
{
    if (!pass_on(scanner, JSON_TOKEN_VALUE, type, NULL, 0))
        return false;
    if (scanner->depth == JSON_DEEPEST)
        return json_fail(scanner->scan->fault, -EINVAL, scanner->accepted - 1,
                         "the JSON is nested more than %d deep", JSON_DEEPEST);
    scanner->is_object[scanner->depth++] = type == JSON_OBJECT;
    scanner->last = AFTER_OPENING;
    return true;
}

static int on_object(void *scanner)
{
    return on_opening(scanner, JSON_OBJECT);
}

static int on_array(void *scanner)
{
    return on_opening(scanner, JSON_ARRAY);
}

static int on_closing(void *context)
{
    struct scanner *scanner = context;

    scanner->depth--;
    return pass_on(scanner, JSON_TOKEN_CLOSE, JSON_NULL, NULL, 0);
}

static const yajl_callbacks callbacks = {
    .yajl_null = on_null,
    .yajl_boolean = on_boolean,
    .yajl_number = on_number,
    .yajl_string = on_string,
    .yajl_start_map = on_object,
    .yajl_map_key = on_key,
    .yajl_end_map = on_closing,
    .yajl_start_array = on_array,
    .yajl_end_array = on_closing,
};

/* Faults of syntax, which lie just past the last token that yajl accepted. */

static int word_length_at(const char *word, const char *limit)
{
    int length = 0;

    while (length < QUOTED_BYTES && word + length < limit && !is_space(word[length]) &&
           !strchr(",:\"[]{}", word[length]))
        length++;
    return length;
}

static bool fail_cut_short(const struct scanner *scanner)
{
    return json_fail(scanner->scan->fault, -EINVAL, scanner->scan->limit,
                     "not JSON: the text ends inside the object");
}

static bool fail_syntax(const struct scanner *scanner)
{
    struct json_fault *fault = scanner->scan->fault;
    const char *limit = scanner->scan->limit;
    const char *at = json_skip_space(scanner->accepted, limit);
    bool in_object = scanner->depth && scanner->is_object[scanner->depth - 1];

    if (at == limit)
        return fail_cut_short(scanner);
    if (scanner->last == AFTER_KEY && *at != ':')
        return json_fail(fault, -EINVAL, at, "not JSON: expected ':' after a key");
    if (scanner->last == AFTER_VALUE && *at != ',')
        return json_fail(fault, -EINVAL, at, "not JSON: expected ',' or '%c' after a value",
                         in_object ? '}' : ']');
    if (scanner->last != AFTER_OPENING)
        at = json_skip_space(at + 1, limit);
    if (at < limit && *at == '"')
        return json_fail(fault, -EINVAL, at,
                         "not JSON: a string is not closed, or holds a raw control character or an "
                         "unknown escape");
    if (in_object && scanner->last != AFTER_KEY)
        return json_fail(fault, -EINVAL, at, "not JSON: expected a key in double quotes");
    if (!word_length_at(at, limit))
        return json_fail(fault, -EINVAL, at, "not JSON: a value is missing");
    return json_fail(fault, -EINVAL, at,
                     "not JSON: '%.*s' is no value; write null for what is unknown or not finite",
                     word_length_at(at, limit), at);
}

/* Feeding yajl, in pieces that stop before what it must not see. */

/* Whether \uD stands at `at`, followed by one of the `digits`. */
static bool is_surrogate(const char *at, const char *limit, const char *digits)
{
    return limit - at >= 4 && at[0] == '\\' && at[1] == 'u' && (at[2] == 'd' || at[2] == 'D') &&
           at[3] && strchr(digits, at[3]);
}

static bool is_half_a_pair(const char *at, const char *limit)
{
    const ptrdiff_t escape_bytes = sizeof("\\uD800") - 1;

    return is_surrogate(at, limit, "89abAB") && limit - at > escape_bytes &&
           !is_surrogate(at + escape_bytes, limit, "cdefCDEF");
}

/* The length of a NaN, Infinity or -Infinity at `at`, or 0. */
static size_t nan_length(const char *at, const char *limit)
{
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};

    for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++) {
        size_t length = strlen(words[i]);

        if ((size_t)(limit - at) >= length && *at == *words[i] && memcmp(at, words[i], length) == 0)
            return length;
    }
    return 0;
}

/* From within a string: its closing quote, half a pair, or `limit`. */
static const char *string_stop(const char *at, const char *limit)
{
    for (; at < limit && *at != '"'; at++) {
        if (*at != '\\')
            continue;
        if (is_half_a_pair(at, limit))
            return at;
        if (at + 1 < limit)
            at++;
    }
    return at;
}

/*
 * No piece ends inside a token, since yajl would read that again from its start with each. Pieces
 * grow with what has been read, so that a short value costs no look at the text after it.
 */
static const char *piece_end(const struct json_scan *scan, const char *start)
{
    static const bool may_end_piece[UCHAR_MAX + 1] = {
        ['"'] = true, [','] = true, ['}'] = true, ['N'] = true, ['I'] = true, ['-'] = true};
    const char *limit = scan->limit;
    ptrdiff_t least_bytes = (start - scan->text) / 4;

    for (const char *at = start; at < limit; at++) {
        if (!may_end_piece[(unsigned char)*at])
            continue;
        if (*at == '"') {
            at = string_stop(at + 1, limit);
            if (at == limit || *at != '"')
                return at;
        } else if (*at == ',' || *at == '}') {
            if (at - start >= least_bytes)
                return at + 1;
        } else if (scan->takes_nan && nan_length(at, limit)) {
            return at;
        }
    }
    return limit;
}

static bool feed(struct scanner *scanner, const char *bytes, size_t count)
{
    yajl_status status = yajl_parse(scanner->yajl, (const unsigned char *)bytes, count);

    return status == yajl_status_error ? fail_syntax(scanner) : status == yajl_status_ok;
}

static bool feed_all(struct scanner *scanner)
{
    const struct json_scan *scan = scanner->scan;

    while (scanner->depth || scanner->last != AFTER_VALUE) {
        const char *at = scanner->piece;

        if (at == scan->limit)
            return fail_cut_short(scanner);
        if (is_half_a_pair(at, scan->limit))
            return json_fail(scan->fault, -EINVAL, at,
                             "a string holds %.6s, which is half a character", at);

        scanner->word_length = scan->takes_nan ? nan_length(at, scan->limit) : 0;
        const char *end = scanner->word_length ? at + scanner->word_length : piece_end(scan, at);
        bool good = scanner->word_length ? feed(scanner, "null", strlen("null"))
                                         : feed(scanner, at, (size_t)(end - at));
        if (!good)
            return false;
        scanner->piece = end;
    }
    return true;
}

static bool run_yajl(struct scanner *scanner)
{
    yajl_alloc_funcs memory = {new_block, resize_block, free_block, scanner};

    if (setjmp(scanner->no_memory))
        return json_fail(scanner->scan->fault, -ENOMEM, scanner->accepted, "out of memory");
    scanner->yajl = yajl_alloc(&callbacks, &memory, scanner);
    yajl_config(scanner->yajl, yajl_allow_trailing_garbage, 1);
    yajl_config(scanner->yajl, yajl_dont_validate_strings, 1);
    return feed_all(scanner);
}

const char *json_scan(const struct json_scan *scan)
{
    struct scanner scanner = {.scan = scan, .piece = scan->text, .accepted = scan->text};
    bool good = run_yajl(&scanner);

    for (size_t i = 0; i < MOST_ALLOCATIONS; i++)
        if (scanner.allocations[i])
            free(scanner.allocations[i]);
    return good ? scanner.accepted : NULL;
}
