/* Reading single facts off a record. */
#ifndef MODEL_RECORD_H
#define MODEL_RECORD_H

#include <string.h>
#include <telemetry/reader.h>

#include "base/keyed.h"

static inline uint64_t add_saturating(uint64_t left, uint64_t right)
{
    return right > UINT64_MAX - left ? UINT64_MAX : left + right;
}

static inline int compare_numbers(uint64_t left, uint64_t right)
{
    return (left > right) - (left < right);
}

/* NULL is as the empty text. */
static inline int compare_texts(const char *left, const char *right)
{
    return strcmp(left ? left : "", right ? right : "");
}

static inline uint64_t known_or_zero(uint64_t value)
{
    return value == TELEM_UNKNOWN ? 0 : value;
}

static inline uint64_t record_end_ns(const telem_record *record)
{
    return add_saturating(record->time_ns, known_or_zero(record->duration_ns));
}

/* Whether it is what a span or mark left when it ended. */
static inline bool record_is_span(const telem_record *record)
{
    return record->duration_ns != TELEM_UNKNOWN &&
           (record->type == TELEM_RECORD_SPAN || record->type == TELEM_RECORD_MARK ||
            record->type == TELEM_RECORD_CUSTOM);
}

/* The field `key`, or NULL, TELEM_UNKNOWN or false if it is absent or of another type. */
const char *record_text(const telem_record *record, const char *key);
uint64_t record_uint(const telem_record *record, const char *key);
bool record_flag(const telem_record *record, const char *key);

/* A lasting copy, as keyed_intern() makes; NULL for none. */
const telem_label *labels_intern(struct keyed *pool, const telem_label *labels, size_t count);

/* "span", "device_interval" and so on. */
const char *record_type_name(telem_record_type type);
/* "function", "op" or "module". */
const char *span_kind_name(telem_span_kind kind);

#endif
