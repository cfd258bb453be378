/* The newest launches and spans of a reader's processes. */
#ifndef WEB_RECENT_H
#define WEB_RECENT_H

#include <telemetry/reader.h>

#define RECENT_EVENTS 2000

struct recent_visitor {
    void (*record)(void *context, const telem_record *record);
    void (*open_span)(void *context, const telem_process *process, const char *thread_name,
                      const telem_open_span *span);
    void *context;
};

/*
 * Visits, by their start, the launches, spans and marks that ended during the newest RECENT_EVENTS,
 * at most twice that many, and then the open spans. Returns 0 or -errno.
 */
int recent_visit(telem_reader *reader, const struct recent_visitor *visitor, telem_error *error);

#endif
