/* Spans, marks and sessions. Include <telemetry/telemetry.h>. */
#ifndef TELEM_SPANS_H
#define TELEM_SPANS_H

#include <telemetry/metrics.h>
#include <telemetry/types.h>

TELEM_BEGIN_DECLS

/* An open span. Read its fields; only the library writes them. */
typedef struct telem_span {
    uint64_t id;     /* unique in the process; 0 once ended, or if nothing is recorded */
    uint64_t parent; /* the span that was innermost on the thread at its begin, or 0 */
    uint64_t start_ns;
    uint64_t opaque[2];
} telem_span;

/*
 * Add to a telem_span_kind for a span that may end on any thread. It encloses only what a thread
 * does that has entered it: see telem_context_enter(). A rule on open spans sees it only by name.
 */
#define TELEM_SPAN_DETACHED 0x4u

/* The same for a span that is detached only because its code may pause. Every rule sees it. */
#define TELEM_SPAN_ASYNC 0x24u

/*
 * Opens a span of kind function on this thread. With the zero handle, and so with recording off,
 * it reads no clock. Past the limit of depth a span is detached, and an error is counted.
 */
TELEM_API telem_span telem_span_begin(telem_timer timer);

/* The same with `flags`: a telem_span_kind, and perhaps TELEM_SPAN_DETACHED or _ASYNC. */
TELEM_API telem_span telem_span_begin_as(telem_timer timer, unsigned flags);

/*
 * Opens a mark: a span with a label of the moment and no timer. The label is copied, unless
 * recording is off. It may be NULL, and must be for a detached mark, which has nowhere to keep it:
 * see telem_mark_end().
 */
TELEM_API telem_span telem_mark_begin(const char *label, unsigned flags);

/*
 * Ends a span or mark: feeds its timer and leaves a record. Spans may end in any order. Returns
 * false, and records nothing, for one that has ended, is from an earlier session or from before a
 * fork, or is another thread's and not detached (it then stays open, and an error is counted).
 */
TELEM_API bool telem_span_end(telem_span *span);

/* As telem_span_end(), but the record bears `label`. */
TELEM_API bool telem_mark_end(telem_span *span, const char *label);

/* As telem_span_end(), for one that is found to have ended at `end_ns`, between its begin and now.
 */
TELEM_API bool telem_span_end_at(telem_span *span, uint64_t end_ns);

/* Ends a span and records nothing. */
TELEM_API void telem_span_cancel(telem_span *span);

/* Leaves a mark that has no duration. */
TELEM_API void telem_mark_instant(const char *label);

/* The time since the begin, or TELEM_UNKNOWN if the span has ended or is of an earlier session. */
TELEM_API uint64_t telem_span_elapsed_ns(const telem_span *span);

/* The id of the innermost span that this thread has open or has entered, or 0. */
TELEM_API uint64_t telem_span_current(void);

/*
 * A token for the timers of this thread's open spans, or 0 outside any. It stays valid on every
 * thread of this process after they have ended, for telem_launch.path, telem_counter_add_in() and
 * telem_timer_record_in().
 */
TELEM_API uint64_t telem_span_path(void);

/* The path of work whose origin is not known. It counts in the row `null`. */
#define TELEM_PATH_LOST UINT64_C(1)

/*
 * The inside of a span, as a value to copy. It stays valid on every thread of this process, also
 * after the span has ended. {0, 0} is outside any span, and {0, TELEM_PATH_LOST} is unknown.
 */
typedef struct telem_context {
    uint64_t span; /* as of telem_span_current() */
    uint64_t path; /* as of telem_span_path() */
} telem_context;

/* A thread's stay in a context. All zero if nothing is recorded. */
typedef struct telem_entry {
    uint64_t opaque[2];
} telem_entry;

/* Where this thread is now. */
TELEM_API telem_context telem_context_current(void);

/*
 * The inside of an open span. Any thread may ask for a detached one. The path is unknown for a span
 * that has ended, and for another thread's that is not detached.
 */
TELEM_API telem_context telem_span_context(const telem_span *span);

/*
 * Until it leaves, this thread is in `context` instead of where it was: what it records lies in
 * that path, and its spans have that parent. Entries nest, and count towards the limit of depth,
 * past which the path is unknown. Wait-free after the thread's first span or entry.
 */
TELEM_API telem_entry telem_context_enter(telem_context context);

/*
 * Ends an entry, in any order with other entries and spans. Wait-free. For one that has ended or is
 * another thread's, it only counts an error.
 */
TELEM_API void telem_context_leave(telem_entry entry);

/* The path inside a span, for as long as that is open, as a value to copy. */
typedef struct telem_loan {
    uint64_t path; /* as of telem_span_path() */
    uint64_t opaque[2];
} telem_loan;

/*
 * For a runtime that starts a thread, and cannot know whether that will do one piece of work or
 * serve for good. Writes up to `most` loans, one for each span and entry that this thread is in,
 * outermost first, and returns how many there are. Takes time in proportion to the detached spans.
 */
TELEM_API size_t telem_context_lend(telem_loan *loans, size_t most);

/*
 * As telem_context_enter(), but the entry also ends once the span has; if it has already, the entry
 * is all zeros. Until then, what has rows by span takes a few times as long to record. The thread's
 * spans have no parent, for the lender may not be waiting for them.
 */
TELEM_API telem_entry telem_context_borrow(telem_loan loan);

/*
 * For a new thread: borrows `loans`, which end with one of zeros, once the thread first records.
 * Till then it does not count against TELEM_MAX_THREADS. The array must stay until the thread has
 * ended, or has called this again, as with NULL.
 */
TELEM_API void telem_context_inherit(const telem_loan *loans);

/*
 * Begins a new session for all threads; the first starts by itself. `label` may be NULL. Takes a
 * lock, and 32 bytes of the segment for good. Returns 0 or -errno.
 */
TELEM_API int telem_session_begin(const char *label);

/* Not for programs. Two guards call these, which do not repeat their work: `span` is not NULL. */
TELEM_API telem_span telem_inline_span_begin(size_t timer);
TELEM_API bool telem_inline_span_end(telem_span *span);

#ifndef TELEM_NO_INLINE
TELEM_GUARD_TO(telem_inline_span_begin, telem_span, telem_span_begin, (telem_timer timer),
               (timer.id), timer.id, {0, 0, 0, {0, 0}})
#define telem_span_begin telem_span_begin_inline
TELEM_GUARD_RESULT(telem_span, telem_span_begin_as, (telem_timer timer, unsigned flags),
                   (timer, flags), timer.id, {0, 0, 0, {0, 0}})
#define telem_span_begin_as telem_span_begin_as_inline
TELEM_GUARD_RESULT(telem_span, telem_mark_begin, (const char *label, unsigned flags),
                   (label, flags), TELEM_IS_ON, {0, 0, 0, {0, 0}})
#define telem_mark_begin telem_mark_begin_inline
TELEM_GUARD_TO(telem_inline_span_end, bool, telem_span_end, (telem_span * span), (span),
               span && span->id, false)
#define telem_span_end telem_span_end_inline
TELEM_GUARD_RESULT(bool, telem_mark_end, (telem_span * span, const char *label), (span, label),
                   span && span->id, false)
#define telem_mark_end telem_mark_end_inline
TELEM_GUARD_RESULT(bool, telem_span_end_at, (telem_span * span, uint64_t end_ns), (span, end_ns),
                   span && span->id, false)
#define telem_span_end_at telem_span_end_at_inline
TELEM_GUARD(telem_span_cancel, (telem_span * span), (span), span && span->id)
#define telem_span_cancel telem_span_cancel_inline
TELEM_GUARD(telem_mark_instant, (const char *label), (label), TELEM_IS_ON)
#define telem_mark_instant telem_mark_instant_inline
TELEM_GUARD_RESULT(uint64_t, telem_span_elapsed_ns, (const telem_span *span), (span),
                   span && span->id, TELEM_UNKNOWN)
#define telem_span_elapsed_ns telem_span_elapsed_ns_inline
TELEM_GUARD_RESULT(uint64_t, telem_span_current, (void), (), TELEM_IS_ON, 0)
#define telem_span_current telem_span_current_inline
TELEM_GUARD_RESULT(uint64_t, telem_span_path, (void), (), TELEM_IS_ON, 0)
#define telem_span_path telem_span_path_inline
TELEM_GUARD_RESULT(telem_context, telem_context_current, (void), (), TELEM_IS_ON, {0, 0})
#define telem_context_current telem_context_current_inline
TELEM_GUARD_RESULT(telem_context, telem_span_context, (const telem_span *span), (span), TELEM_IS_ON,
                   {0, 0})
#define telem_span_context telem_span_context_inline
TELEM_GUARD_RESULT(telem_entry, telem_context_enter, (telem_context context), (context),
                   TELEM_IS_ON, {{0, 0}})
#define telem_context_enter telem_context_enter_inline
TELEM_GUARD(telem_context_leave, (telem_entry entry), (entry), entry.opaque[0])
#define telem_context_leave telem_context_leave_inline
TELEM_GUARD_RESULT(size_t, telem_context_lend, (telem_loan * loans, size_t most), (loans, most),
                   TELEM_IS_ON, 0)
#define telem_context_lend telem_context_lend_inline
TELEM_GUARD_RESULT(telem_entry, telem_context_borrow, (telem_loan loan), (loan), TELEM_IS_ON,
                   {{0, 0}})
#define telem_context_borrow telem_context_borrow_inline
TELEM_GUARD(telem_context_inherit, (const telem_loan *loans), (loans), TELEM_IS_ON)
#define telem_context_inherit telem_context_inherit_inline
TELEM_GUARD_RESULT(int, telem_session_begin, (const char *label), (label), TELEM_IS_ON, 0)
#define telem_session_begin telem_session_begin_inline
#endif

#ifndef TELEM_DISABLE

/* One use of TELEM_SPAN: `*site` is 0, or the timer's id with bit 32 set. */
static inline telem_span telem_span_begin_site(uint64_t *site, const char *name) /* NOLINT */
{
    /* Acquire: a thread that finds the id must also find the registration behind it. */
    uint64_t known = __atomic_load_n(site, __ATOMIC_ACQUIRE);
    telem_timer timer;

    if (__builtin_expect(!known, 0)) {
        known = telem_timer_register(name, TELEM_NULL).id | UINT64_C(1) << 32;
        __atomic_store_n(site, known, __ATOMIC_RELEASE);
    }
    timer.id = known & UINT32_MAX;
    return telem_span_begin(timer);
}

#define TELEM_SPAN_NUMBERED(name, number)                                                          \
    static uint64_t telem_site_##number;                                                           \
    __attribute__((cleanup(telem_span_end), unused)) telem_span telem_scope_##number =             \
        telem_span_begin_site(&telem_site_##number, "" name)
#define TELEM_SPAN_EXPANDED(name, number) TELEM_SPAN_NUMBERED(name, number)

/* A span on the timer `name`, a string literal, that ends with the enclosing scope. */
#define TELEM_SPAN(name) TELEM_SPAN_EXPANDED(name, __COUNTER__)

#else
#define TELEM_SPAN(name) (void)sizeof("" name)
#endif

TELEM_END_DECLS

#endif
