/*
 * Runs yajl over one JSON value, and makes up for what it lacks: it gives no exact place for a
 * fault, knows no NaN, does not survive a failed allocation, and aborts on half a surrogate pair.
 */
#ifndef PLUMBING_JSON_SYNTAX_H
#define PLUMBING_JSON_SYNTAX_H

#include "json_value.h"

enum { JSON_DEEPEST = 32 };

struct json_fault {
    int code;          /* -errno; 0 while there is none */
    const char *place; /* in the text */
    char message[160];
};

enum json_token_kind { JSON_TOKEN_VALUE, JSON_TOKEN_KEY, JSON_TOKEN_CLOSE };

struct json_token {
    enum json_token_kind kind;
    enum json_type type; /* of a value; an array or an object has only been opened */
    const char *bytes;   /* of a key or a scalar, with no NUL after them */
    size_t length;
    unsigned depth;    /* how many arrays and objects lie around it */
    const char *after; /* the last token's end: json_token_start() finds this one from there */
    const char *end;
};

struct json_scan {
    const char *text;
    const char *limit;
    bool takes_nan; /* NaN and Infinity read as null */
    /* Returns false to stop, having set the fault. */
    bool (*take)(void *context, const struct json_token *token);
    void *context;
    struct json_fault *fault;
};

/* Hands each token of the value at `text` to take(). Returns its end, or NULL with a fault. */
const char *json_scan(const struct json_scan *scan);

const char *json_token_start(const struct json_token *token);

/* The first byte from `at` on that is not white space, or `limit`. */
const char *json_skip_space(const char *at, const char *limit);

/* Returns false. */
bool json_fail(struct json_fault *fault, int code, const char *place, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

#endif
