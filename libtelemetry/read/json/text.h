/* The words that snapshot JSON uses. */
#ifndef READ_JSON_TEXT_H
#define READ_JSON_TEXT_H

#define JSON_SCHEMA "telemetry.snapshot/1"

/* By enumerator; each list ends with NULL. */
extern const char *const json_kind_keys[];
extern const char *const json_better_names[];
extern const char *const json_combine_names[];
extern const char *const json_span_kind_names[];
extern const char *const json_state_names[];

#endif
