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
 * -errno. Before the first visit, sets `present_ns` to a moment after the newest were chosen and
 * before they were read: spans that began later may be missing.
 */
int recent_visit(telem_reader *reader, recent_visitor *visit, void *context, uint64_t *present_ns,
                 telem_error *error);

#endif
