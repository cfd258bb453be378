/*
 * Sites: the line of Python that led to a call. Include <telemetry/telemetry.h>.
 *
 * The adapter `python` finds them, with neither the GIL nor a lock once a site is known. In a
 * process without it, these calls do only what their plain counterparts do.
 */
#ifndef TELEM_SITES_H
#define TELEM_SITES_H

#include <telemetry/spans.h>

TELEM_BEGIN_DECLS

/*
 * As telem_span_path(), but the token has this thread's site too. What telem_counter_add_in() adds
 * with it to a counter that is kept `by_span` counts in the counter's rows by site.
 */
TELEM_API uint64_t telem_site_path(void);

/*
 * Gives this thread's site to the span that it has just begun, for readers to show while the span
 * is open. A mark gets none.
 */
TELEM_API void telem_span_locate(const telem_span *span);

/* telem_span_begin() and telem_span_locate(). The span also counts in its timer's rows by site. */
TELEM_API telem_span telem_wait_begin(telem_timer timer);

#ifndef TELEM_NO_INLINE
TELEM_GUARD_RESULT(uint64_t, telem_site_path, (void), (), TELEM_IS_ON, 0)
#define telem_site_path telem_site_path_inline
TELEM_GUARD(telem_span_locate, (const telem_span *span), (span), span && span->id)
#define telem_span_locate telem_span_locate_inline
TELEM_GUARD_RESULT(telem_span, telem_wait_begin, (telem_timer timer), (timer), timer.id,
                   {0, 0, 0, {0, 0}})
#define telem_wait_begin telem_wait_begin_inline
#endif

TELEM_END_DECLS

#endif
