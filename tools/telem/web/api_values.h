/* Values that several answers under /api/ have. */
#ifndef WEB_API_VALUES_H
#define WEB_API_VALUES_H

#include "base/clock.h"
#include "base/text.h"
#include "model/follower.h"

#define NS_PER_MS (NS_PER_SECOND / 1000)

/* The member "remarks": skipped files, warnings, and why the last read failed. */
void api_remarks(struct text *out, const struct follower *follower);

/* A key, in a form that a JavaScript number does not round. */
void api_key(struct text *out, const char *name, uint64_t key);

/* Appends "rank 5, trainer (pid 4242)". */
void api_name(struct text *out, const telem_process *process);

/* A metric's name and labels: the page has a column for the precision. A record_function is its
 * name. */
void api_spell(struct text *out, const telem_metric *metric);

/* Writes what `*text` holds as a member, and empties it. */
void api_take_text(struct text *out, const char *key, struct text *text);

/* An element of a list, to the few digits that a picture needs. */
void api_rough(struct text *out, double value);

/* A moment in milliseconds of Unix time. */
void api_moment(struct text *out, const char *key, uint64_t time_ns);

/* The reverse: 0 for TELEM_UNKNOWN or what is out of range, and 1 for before the clock began. */
uint64_t api_time_of_moment(uint64_t unix_ms);

#endif
