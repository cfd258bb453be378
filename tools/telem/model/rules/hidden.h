/* Counters of bytes that an adapter says are not exact, in a snapshot that otherwise is. */
#ifndef MODEL_RULES_HIDDEN_H
#define MODEL_RULES_HIDDEN_H

#include <telemetry/reader.h>

/* Whether bytes of the counter may have moved through a mapping, or gone into another counter. */
bool hidden_bytes_in(const telem_snapshot *snapshot, const char *counter);

/* By how many bytes the counter may be too high. */
uint64_t hidden_excess_in(const telem_snapshot *snapshot, const char *counter);

#endif
