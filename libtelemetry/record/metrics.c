#include "metrics.h"

#include "cells.h"
#include "lane.h"
#include "loans.h"
#include "registry.h"
#include "site_names.h"
#include "start.h"

static uint32_t register_metric(enum shm_kind kind, const char *name,
                                const telem_metric_options *options)
{
    struct process *process = process_running();

    return process ? registry_hand_out(process, registry_metric(process, kind, name, options)) : 0;
}

telem_counter telem_counter_register(const char *name, const telem_metric_options *options)
{
    return (telem_counter){register_metric(SHM_COUNTER, name, options)};
}

telem_gauge telem_gauge_register(const char *name, const telem_metric_options *options)
{
    return (telem_gauge){register_metric(SHM_GAUGE, name, options)};
}

telem_timer telem_timer_register(const char *name, const telem_metric_options *options)
{
    return (telem_timer){register_metric(SHM_TIMER, name, options)};
}

/* NULL, with the sample counted as dropped, in a fork that had no space for the descriptor. */
static struct shm_metric *descriptor_or_drop(struct process *process, uint32_t id)
{
    struct shm_metric *descriptor = registry_descriptor(process, id);

    if (unlikely(!descriptor))
        process_drop_sample(process);
    return descriptor;
}

static void add_shared(struct shm_metric *counter, uint64_t amount)
{
    if (!(counter->flags & SHM_SATURATING)) {
        add_relaxed(&counter->value, amount);
        return;
    }
    for (uint64_t seen = load_relaxed(&counter->value);
         !swap_relaxed(&counter->value, &seen, shm_saturating_sum(seen, amount));)
        ;
}

/* `token` is TELEM_UNKNOWN for the thread's own path, which may have ON_LOAN. */
static inline uint32_t path_of(const struct thread *thread, uint64_t token)
{
    return token == TELEM_UNKNOWN ? thread_quick_path(thread) : breakdown_path_of(thread, token);
}

static inline uint64_t *value_at(const struct thread *thread, shm_ref cell)
{
    return &((struct shm_counter_cell *)thread_at(thread, cell))->value;
}

static inline void add_saturating(uint64_t *value, uint64_t amount) /* NOLINT(*-non-const-*) */
{
    store_relaxed(value, shm_saturating_sum(*value, amount));
}

static NOINLINE void add_in_any_row(struct special_counter_cell *cell, uint64_t amount,
                                    uint32_t path)
{
    struct thread *thread = thread_current();

    if (path & ON_LOAN)
        path = thread_path(loans_end(thread));

    uint64_t *value = value_at(thread, breakdown_by_span(thread, &cell->by_span, path).cell);

    if (cell->saturating) {
        add_saturating(value, amount);
        return;
    }
    telem_cell_add(value, amount);
    if (cell->by_span.cached_path == path) {
        cell->plain_path = path;
        cell->plain_value = value;
    }
}

static ALWAYS_INLINE void add_special(struct special_counter_cell *cell, uint64_t amount,
                                      uint64_t token)
{
    struct thread *thread = thread_current();
    uint32_t path = path_of(thread, token);

    if (likely(cell->plain_path == path))
        telem_cell_add(cell->plain_value, amount);
    else if (cell->saturating && cell->by_span.cached_path == path)
        add_saturating(value_at(thread, cell->by_span.cached.row.cell), amount);
    else if (!cell->has_rows)
        add_saturating(&cell->shared.value, amount);
    else
        add_in_any_row(cell, amount, path);
}

/* False if the thread has no cell of the counter. */
static ALWAYS_INLINE bool add_to_cell(uint32_t id, uint64_t amount, uint64_t token)
{
    void *entry = thread_cells(thread_current())[id];

    if (likely((intptr_t)entry > 0))
        telem_cell_add(entry, amount);
    else if (entry)
        add_special(cells_special_counter(entry), amount, token);
    return entry != NULL;
}

static NOINLINE void add_without_cell(uint32_t id, uint64_t amount, uint64_t token)
{
    struct process *process = id ? process_running() : NULL;
    struct shm_metric *counter = process ? descriptor_or_drop(process, id) : NULL;

    if (!counter)
        return;

    struct thread *thread = thread_with_lane(process);

    /* A lane that the thread has just taken over may have the cell. */
    if (thread && !thread_cells(thread)[id])
        cells_make_counter(thread, counter);
    if (!add_to_cell(id, amount, token))
        add_shared(counter, amount);
}

void telem_counter_add(telem_counter counter, uint64_t amount)
{
    if (!add_to_cell(counter.id, amount, TELEM_UNKNOWN))
        add_without_cell(counter.id, amount, TELEM_UNKNOWN);
}

static NOINLINE void add_at_site(uint32_t id, uint64_t amount, uint64_t token)
{
    struct thread *thread = thread_current();

    if (!thread_cells(thread)[id]) {
        add_without_cell(id, 0, token);
        thread = thread_current();
    }

    void *entry = thread_cells(thread)[id];
    struct special_counter_cell *cell = (intptr_t)entry < 0 ? cells_special_counter(entry) : NULL;
    shm_ref site =
        cell && cell->has_rows ? site_names_ref(thread->process, token >> TOKEN_SITE_SHIFT) : 0;

    if (!site) {
        if (!add_to_cell(id, amount, token))
            add_without_cell(id, amount, token);
        return;
    }

    uint32_t path = breakdown_path_of(thread, token);
    shm_ref span_cell = breakdown_by_span(thread, &cell->by_span, path).cell;
    shm_ref site_cell = breakdown_by_site(thread, &cell->by_span.breakdown, span_cell, path, site);

    if (cell->saturating)
        add_saturating(value_at(thread, site_cell), amount);
    else
        telem_cell_add(value_at(thread, site_cell), amount);
}

void telem_counter_add_in(telem_counter counter, uint64_t amount, uint64_t path)
{
    if (unlikely(path >> TOKEN_SITE_SHIFT))
        add_at_site(counter.id, amount, path);
    else if (!add_to_cell(counter.id, amount, path))
        add_without_cell(counter.id, amount, path);
}

void telem_inline_counter_add(uint32_t counter, uint64_t amount, void *entry)
{
    struct special_counter_cell *cell = cells_special_counter(entry);

    if (likely(cell))
        add_special(cell, amount, TELEM_UNKNOWN);
    else
        add_without_cell(counter, amount, TELEM_UNKNOWN);
}

union level {
    double real;
    uint64_t bits;
};

static inline uint64_t *gauge_cell(struct process *process, telem_gauge gauge)
{
    struct shm_metric *descriptor =
        process && gauge.id ? descriptor_or_drop(process, gauge.id) : NULL;

    return descriptor ? &descriptor->value : NULL;
}

void telem_gauge_set(telem_gauge gauge, double value)
{
    uint64_t *cell = gauge.id ? gauge_cell(process_running(), gauge) : NULL;

    if (cell)
        store_relaxed(cell, (union level){.real = value}.bits);
}

double metrics_gauge_add(struct process *process, telem_gauge gauge, double amount)
{
    uint64_t *cell = gauge_cell(process, gauge);

    if (!cell)
        return 0;

    union level seen = {.bits = load_relaxed(cell)};
    union level sum;

    do
        sum.real = seen.real + amount;
    while (!swap_relaxed(cell, &seen.bits, sum.bits));
    return sum.real;
}

void telem_gauge_add(telem_gauge gauge, double amount)
{
    if (gauge.id)
        (void)metrics_gauge_add(process_running(), gauge, amount);
}

void metrics_gauge_raise(struct process *process, telem_gauge gauge, double level)
{
    uint64_t *cell = gauge_cell(process, gauge);
    union level wanted = {.real = level};

    if (!cell)
        return;
    for (union level seen = {.bits = load_relaxed(cell)};
         seen.real < level && !swap_relaxed(cell, &seen.bits, wanted.bits);)
        ;
}

static NOINLINE void sample_slowly(uint32_t id, uint64_t duration_ns, uint64_t token)
{
    struct process *process = id ? process_running() : NULL;
    struct thread *thread = process ? thread_with_lane(process) : NULL;
    uint32_t path = thread ? path_of(thread, token) & ~ON_LOAN : 0;

    if (process)
        cells_sample(process, thread, id, duration_ns, 0, path);
}

/* The usual case of sample_slowly(). False, with nothing recorded, if this is not it. */
static ALWAYS_INLINE bool sample_quickly(uint32_t id, uint64_t duration_ns, uint64_t token)
{
    struct thread *thread = thread_current();
    struct timer_cell *cell = thread_cells(thread)[id];

    if (unlikely(!cell) || unlikely(cell->by_span.cached_path != path_of(thread, token)))
        return false;

    shm_ref bucket = cells_quick_bucket(thread, cell, duration_ns);
    uint64_t *segment = thread->segment;

    if (unlikely(!bucket))
        return false;
    shm_histogram_count(segment, &cell->shared.owed, bucket);

    shm_ref row_cell = cell->by_span.cached.row.cell;

    if (unlikely(shm_pair_add_small(cells_pair(segment, row_cell), duration_ns)))
        cells_settle(row_cell);
    return true;
}

void telem_timer_record(telem_timer timer, uint64_t duration_ns)
{
    if (!sample_quickly(timer.id, duration_ns, TELEM_UNKNOWN))
        sample_slowly(timer.id, duration_ns, TELEM_UNKNOWN);
}

void telem_timer_record_in(telem_timer timer, uint64_t duration_ns, uint64_t path)
{
    if (!sample_quickly(timer.id, duration_ns, path))
        sample_slowly(timer.id, duration_ns, path);
}
