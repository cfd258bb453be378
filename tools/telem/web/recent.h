/* The newest launches and spans of a reader's processes. */
#ifndef WEB_RECENT_H
#define WEB_RECENT_H

#include <telemetry/reader.h>

#define RECENT_EVENTS 2000

/* An `open` record stands for a span that has lasted `duration_ns` so far. */
typedef void recent_visitor(void *context, const telem_record *record, bool open);

/*
 * Visits, by their start, the launches, spans and marks that ended during the newest RECENT_EVENTS,
 * or since: of a fast producer there can be many more. Then visits the open spans. Returns 0 or
 * -errno.
 */
int recent_visit(telem_reader *reader, recent_visitor *visit, void *context, telem_error *error);

#endif
