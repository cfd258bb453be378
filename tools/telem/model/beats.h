/* Tells work from heartbeats where both are tasks of one thread. */
#ifndef MODEL_BEATS_H
#define MODEL_BEATS_H

#include <telemetry/reader.h>

/*
 * When the process last did work, as opposed to beating beside the open span `task`.
 * It is never too early, but may be too late.
 */
uint64_t progress_without_beats_ns(const telem_snapshot *life, const telem_open_span *task);

#endif
