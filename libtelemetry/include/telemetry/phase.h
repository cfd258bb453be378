/* Named phases, timed for the segment and for an observer of the program's own. */
#ifndef TELEM_PHASE_H
#define TELEM_PHASE_H

#include <telemetry/telemetry.h>

TELEM_BEGIN_DECLS

/* With `observe` NULL there is no observer. It is called under TELEM_OFF=1 too. */
typedef struct telem_observer {
    void *context;
    int (*observe)(void *context, const char *phase, uint64_t elapsed_ns);
} telem_observer;

/* The time on telem_now_ns()'s line, or 0 without reading a clock if there is no observer and
 * recording is off. */
TELEM_API uint64_t telem_phase_start(telem_observer observer);

/*
 * Records the time since `start_ns`, 0 if that lies ahead, as a span on the timer `phase`, and
 * tells the observer. Returns what the observer returns, or 0 with none. With no observer and
 * recording off it reads no clock.
 */
TELEM_API int telem_phase_record(telem_observer observer, const char *phase, uint64_t start_ns);

/* The same for a phase that took `elapsed_ns` and ended just now. */
TELEM_API int telem_phase_record_elapsed(telem_observer observer, const char *phase,
                                         uint64_t elapsed_ns);

#ifndef TELEM_NO_INLINE
TELEM_GUARD_RESULT(uint64_t, telem_phase_start, (telem_observer observer), (observer),
                   observer.observe || TELEM_IS_ON, 0)
#define telem_phase_start telem_phase_start_inline
TELEM_GUARD_RESULT(int, telem_phase_record,
                   (telem_observer observer, const char *phase, uint64_t start_ns),
                   (observer, phase, start_ns), observer.observe || TELEM_IS_ON, 0)
#define telem_phase_record telem_phase_record_inline
TELEM_GUARD_RESULT(int, telem_phase_record_elapsed,
                   (telem_observer observer, const char *phase, uint64_t elapsed_ns),
                   (observer, phase, elapsed_ns), observer.observe || TELEM_IS_ON, 0)
#define telem_phase_record_elapsed telem_phase_record_elapsed_inline
#endif

TELEM_END_DECLS

#endif
