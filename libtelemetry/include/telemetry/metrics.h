/* Counters, gauges and timers. Include <telemetry/telemetry.h>. */
#ifndef TELEM_METRICS_H
#define TELEM_METRICS_H

#include <telemetry/inline.h>
#include <telemetry/types.h>

TELEM_BEGIN_DECLS

/*
 * Handles are valid on any thread, for the life of the process and in its forks. Calls on the zero
 * handle do nothing; a handle that no registration returned is undefined behaviour.
 */
typedef struct telem_counter {
    uint32_t id;
} telem_counter;

typedef struct telem_gauge {
    uint32_t id;
} telem_gauge;

typedef struct telem_timer {
    uint32_t id;
} telem_timer;

typedef struct telem_metric_options {
    size_t size;
    const char *unit; /* readers scale "bytes" and "ns" */
    const char *help;
    const telem_label *labels; /* in any order, each key once */
    size_t label_count;
    bool higher_is_better;
    bool saturating;       /* counters: stick at UINT64_MAX instead of wrapping */
    telem_combine combine; /* gauges */
    bool by_span;          /* counters: also keep a total for each path of open spans */
} telem_metric_options;

#define TELEM_METRIC_OPTIONS_INIT                                                                  \
    {                                                                                              \
        sizeof(telem_metric_options), NULL, NULL, NULL, 0, false, false, TELEM_COMBINE_SUM, false  \
    }

/*
 * A metric is its name and labels: registering it again takes no lock and returns the same handle,
 * and the first options win. `options` may be NULL. Returns the zero handle if the name is empty or
 * has another kind, a limit is reached, or nothing is exported.
 */
TELEM_API telem_counter telem_counter_register(const char *name,
                                               const telem_metric_options *options);
TELEM_API telem_gauge telem_gauge_register(const char *name, const telem_metric_options *options);
TELEM_API telem_timer telem_timer_register(const char *name, const telem_metric_options *options);

/*
 * Adds `amount` to the counter. Wait-free after the thread's first use of this counter, and from
 * then on safe in a signal handler unless the counter saturates or is kept `by_span`.
 */
TELEM_API void telem_counter_add(telem_counter counter, uint64_t amount);

/*
 * Adds `amount` for work that was submitted elsewhere: `path` is what telem_span_path() gave there.
 */
TELEM_API void telem_counter_add_in(telem_counter counter, uint64_t amount, uint64_t path);

/* A gauge is one value for all threads. It starts at 0, and a reset leaves it alone. */
TELEM_API void telem_gauge_set(telem_gauge gauge, double value);
TELEM_API void telem_gauge_add(telem_gauge gauge, double amount);

/*
 * Adds one sample to the timer's count, total and histogram. A duration of 0 counts; one of 2^63 or
 * more was negative, and is an error.
 */
TELEM_API void telem_timer_record(telem_timer timer, uint64_t duration_ns);

/* Adds a sample that belongs elsewhere: `path` is what telem_span_path() gave there. */
TELEM_API void telem_timer_record_in(telem_timer timer, uint64_t duration_ns, uint64_t path);

#ifndef TELEM_NO_INLINE
static inline void telem_counter_add_inline(telem_counter counter, uint64_t amount)
{
#ifdef TELEM_DISABLE
    (void)counter;
    (void)amount;
#else
    uint64_t *cell = TELEM_CELL(counter.id);

    if (__builtin_expect(TELEM_IS_PLAIN(cell), 1))
        telem_cell_add(cell, amount);
    else if (counter.id)
        telem_inline_counter_add(counter.id, amount, cell);
#endif
}

TELEM_GUARD_RESULT(telem_counter, telem_counter_register,
                   (const char *name, const telem_metric_options *options), (name, options),
                   TELEM_IS_ON, {0})
#define telem_counter_register telem_counter_register_inline
TELEM_GUARD_RESULT(telem_gauge, telem_gauge_register,
                   (const char *name, const telem_metric_options *options), (name, options),
                   TELEM_IS_ON, {0})
#define telem_gauge_register telem_gauge_register_inline
TELEM_GUARD_RESULT(telem_timer, telem_timer_register,
                   (const char *name, const telem_metric_options *options), (name, options),
                   TELEM_IS_ON, {0})
#define telem_timer_register telem_timer_register_inline
#define telem_counter_add telem_counter_add_inline
TELEM_GUARD(telem_counter_add_in, (telem_counter counter, uint64_t amount, uint64_t path),
            (counter, amount, path), counter.id)
#define telem_counter_add_in telem_counter_add_in_inline
TELEM_GUARD(telem_gauge_set, (telem_gauge gauge, double value), (gauge, value), gauge.id)
#define telem_gauge_set telem_gauge_set_inline
TELEM_GUARD(telem_gauge_add, (telem_gauge gauge, double amount), (gauge, amount), gauge.id)
#define telem_gauge_add telem_gauge_add_inline
TELEM_GUARD(telem_timer_record, (telem_timer timer, uint64_t duration_ns), (timer, duration_ns),
            timer.id)
#define telem_timer_record telem_timer_record_inline
TELEM_GUARD(telem_timer_record_in, (telem_timer timer, uint64_t duration_ns, uint64_t path),
            (timer, duration_ns, path), timer.id)
#define telem_timer_record_in telem_timer_record_in_inline
#endif

TELEM_END_DECLS

#endif
