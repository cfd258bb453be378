/* The JSON writer, and what only telem writes with it. */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include "base/text.h"
#include "libtelemetry/plumbing/json_writer.h"

/* {"key":value} */
void json_fields(struct text *out, const char *key, const telem_field *fields, size_t count);
/* Snapshot JSON. */
void json_snapshot(struct text *out, const char *key, const telem_snapshot *snapshot);

#endif
