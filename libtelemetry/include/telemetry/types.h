/* The vocabulary that producers and readers share. */
#ifndef TELEM_TYPES_H
#define TELEM_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TELEM_VERSION_MAJOR 2
#define TELEM_VERSION_MINOR 0
#define TELEM_VERSION_PATCH 0

/* An absent time, size, device or stream. */
#define TELEM_UNKNOWN UINT64_MAX

/* Strings are any bytes but NUL, and are copied. A longer one is refused, never cut. */
#define TELEM_MAX_STRING 4096
/* The most labels of a metric, and the most shape and tuning keys, together, of a kernel. */
#define TELEM_MAX_KEYS 32

#ifdef __cplusplus
#define TELEM_BEGIN_DECLS extern "C" {
#define TELEM_END_DECLS }
#else
#define TELEM_BEGIN_DECLS
#define TELEM_END_DECLS
#endif

#define TELEM_EXPORT __attribute__((visibility("default")))

/* A recording call. */
#if __has_attribute(noplt)
#define TELEM_API TELEM_EXPORT __attribute__((noplt))
#else
#define TELEM_API TELEM_EXPORT
#endif

typedef struct telem_label {
    const char *key;
    const char *value;
} telem_label;

/* One shape or tuning value of a launch. */
typedef struct telem_value {
    const char *key;
    uint64_t value;
} telem_value;

/* A part of a buffer that a submission touched. */
typedef struct telem_range {
    uint64_t offset;
    uint64_t bytes;
} telem_range;

/* How the gauges of several processes become one. */
typedef enum telem_combine {
    TELEM_COMBINE_SUM,
    TELEM_COMBINE_MAX,
    TELEM_COMBINE_MIN
} telem_combine;

typedef enum telem_span_kind {
    TELEM_SPAN_FUNCTION,
    TELEM_SPAN_OP,
    TELEM_SPAN_MODULE
} telem_span_kind;

typedef enum telem_field_type {
    TELEM_FIELD_UINT,
    TELEM_FIELD_INT,
    TELEM_FIELD_DOUBLE,
    TELEM_FIELD_BOOL,
    TELEM_FIELD_TEXT,
    TELEM_FIELD_UINTS,
    TELEM_FIELD_TEXTS
} telem_field_type;

/* One named value of a record. `count` is the length of `uints` or `texts`. */
typedef struct telem_field {
    const char *key;
    telem_field_type type;
    size_t count;
    union {
        uint64_t uint;
        int64_t sint;
        double real;
        bool flag;
        const char *text;
        const uint64_t *uints;
        const char *const *texts;
    } as;
} telem_field;

#endif
