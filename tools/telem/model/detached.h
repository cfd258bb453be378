/* The open detached spans of a snapshot. A server has thousands, so people see them by path. */
#ifndef MODEL_DETACHED_H
#define MODEL_DETACHED_H

#include <telemetry/reader.h>

#include "base/list.h"
#include "base/text.h"

/* Those of one process that have one path. */
struct detached_group {
    const telem_open_span *oldest;
    size_t count;
};

/* Of struct detached_group, the oldest first. Release it with list_free_all(). */
struct list detached_groups(const telem_snapshot *snapshot);

/* How many more are open, and had no room to be listed. */
uint64_t detached_unlisted(const telem_snapshot *snapshot);

/* What `span` waits in: its oldest open child's oldest open child and so on, or else itself. */
const telem_open_span *detached_phase(const telem_snapshot *snapshot, const telem_open_span *span);

/* The names that lead to the span and its own, outermost first. free() the list's `at`. */
struct list open_span_names(const telem_open_span *span);

/* Appends them as "request > decode", in users' raw bytes. */
void open_span_spell(struct text *out, const telem_open_span *span);

#endif
