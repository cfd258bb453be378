#include "cells.h"
#include "lane.h"
#include "open_spans.h"
#include "registry.h"
#include "rings.h"
#include "start.h"

static size_t key_count(const char *const *keys)
{
    size_t count = 0;

    while (keys && count <= TELEM_MAX_KEYS && keys[count])
        count++;
    return count;
}

static bool keys_fit(struct process *process, size_t shape_count, size_t tuning_count)
{
    if (shape_count <= TELEM_MAX_KEYS && tuning_count <= TELEM_MAX_KEYS - shape_count)
        return true;
    process_error(process, SHM_ERROR_TOO_MANY_KEYS);
    return false;
}

telem_kernel telem_kernel_register_with(const char *name, const char *precision,
                                        const char *const *shape_keys,
                                        const char *const *tuning_keys,
                                        const telem_metric_options *options)
{
    struct process *process = process_running();

    if (!process)
        return (telem_kernel){0};

    size_t shape_count = key_count(shape_keys);
    size_t tuning_count = key_count(tuning_keys);
    const char *parts[REGISTRY_KERNEL_PARTS] = {name, precision};

    if (!keys_fit(process, shape_count, tuning_count))
        return (telem_kernel){registry_hand_out(process, 0)};
    for (size_t i = 0; i < shape_count + tuning_count; i++)
        parts[REGISTRY_KERNEL_HEAD + i] =
            i < shape_count ? shape_keys[i] : tuning_keys[i - shape_count];
    return (telem_kernel){registry_hand_out(
        process, registry_kernel(process, parts, shape_count, tuning_count, options))};
}

telem_kernel telem_kernel_register(const char *name, const char *precision,
                                   const char *const *shape_keys, const char *const *tuning_keys)
{
    return telem_kernel_register_with(name, precision, shape_keys, tuning_keys, NULL);
}

static inline bool is_placed(const telem_launch *launch)
{
    return (launch->device & launch->stream) != TELEM_UNKNOWN;
}

static inline size_t launch_length(const telem_launch *launch)
{
    return (is_placed(launch) ? SHM_PLACED_LAUNCH_WORDS : SHM_LAUNCH_WORDS) + launch->value_count +
           1;
}

/* Writes all of the launch's record but the trailer. */
static ALWAYS_INLINE void write_body(const struct thread *thread, uint64_t *body,
                                     const telem_launch *launch, uint64_t start_ns)
{
    uint64_t origin = thread_origin(thread);
    uint64_t *values = body + SHM_LAUNCH_WORDS;

    if (launch->tid)
        origin = shm_origin((uint32_t)launch->tid, shm_origin_session(origin));
    shm_ring_put(&body[SHM_AT_TIME], start_ns);
    shm_ring_put(&body[SHM_AT_ORIGIN], origin);
    shm_ring_put(&body[SHM_AT_PARENT],
                 launch->span == TELEM_UNKNOWN ? thread_span(thread) : launch->span);
    shm_ring_put(&body[SHM_AT_DURATION], launch->duration_ns);
    if (is_placed(launch)) {
        shm_ring_put(&body[SHM_AT_DEVICE], launch->device);
        shm_ring_put(&body[SHM_AT_STREAM], launch->stream);
        values = body + SHM_PLACED_LAUNCH_WORDS;
    }
    shm_ring_put_all(values, launch->values, launch->value_count);
}

static inline uint64_t launch_trailer(uint32_t id, const telem_launch *launch)
{
    return shm_trailer(SHM_RECORD_LAUNCH, is_placed(launch) ? SHM_RECORD_PLACED : 0, id,
                       launch_length(launch));
}

/* It may have ON_LOAN. */
static ALWAYS_INLINE uint32_t path_of(struct thread *thread, const telem_launch *launch)
{
    if (launch->path != TELEM_UNKNOWN)
        return breakdown_path_of(thread, launch->path);
    return launch->span == TELEM_UNKNOWN ? thread_quick_path(thread)
                                         : open_spans_path_in(thread, launch->span);
}

static inline bool has_values(const struct timer_cell *cell, const telem_launch *launch)
{
    return likely(launch->value_count == cell->value_count) &&
           (likely(launch->values) || !launch->value_count);
}

static NOINLINE void record_slowly(uint32_t id, const telem_launch *given)
{
    struct process *process = id ? process_running() : NULL;

    if (!process)
        return;
    if (!IS_INITIALISED(given)) {
        process_error(process, SHM_ERROR_BAD_ARGUMENT);
        process_drop_sample(process);
        return;
    }

    telem_launch launch = *given;
    struct thread *thread = thread_with_lane(process);

    /* The clock comes first, so that making the ring does not shift the launch. */
    if (thread && launch.start_ns == TELEM_UNKNOWN)
        launch.start_ns =
            clock_since(launch.duration_ns < NEGATIVE_DURATION ? launch.duration_ns : 0,
                        clock_now(&thread->clock));

    struct timer_cell *cell = cells_prepare_run(process, thread, id, &launch.duration_ns);

    if (!thread || !cell)
        return;

    bool is_whole = has_values(cell, &launch);
    shm_ref shape_cell = breakdown_by_shape(thread, &cell->by_shape, launch.values, is_whole);

    if (!is_whole) {
        process_error(process, SHM_ERROR_WRONG_VALUE_COUNT);
        launch.value_count = 0;
    }
    if (rings_make_room(thread, &thread->launches, launch_length(&launch))) {
        struct shm_draft draft = rings_draft(&thread->launches);

        write_body(thread, draft.body, &launch, launch.start_ns);
        rings_commit(&thread->launches, draft, launch_trailer(id, &launch));
    }
    cells_count_run(thread, cell, launch.duration_ns, path_of(thread, &launch) & ~ON_LOAN,
                    shape_cell);
}

/* The last steps of record_in_rows(), for a launch that has filled the pair of its row by span. */
static COLD void finish_after_full_pair(const struct timer_cell *cell, shm_ref shape_cell,
                                        uint64_t duration_ns)
{
    cells_settle(cell->by_span.cached.row.cell);
    shm_pair_add(cells_pair(thread_current()->segment, shape_cell), duration_ns);
}

/*
 * The usual case of record_slowly(), for a launch that has its values, and whose row by span is the
 * cached one. False, with nothing recorded, if this is not it.
 */
static ALWAYS_INLINE bool record_in_rows(struct thread *thread, struct timer_cell *cell,
                                         shm_ref shape_cell, const telem_launch *launch)
{
    uint64_t duration_ns = launch->duration_ns;
    uint64_t start_ns = launch->start_ns;

    if (start_ns == TELEM_UNKNOWN) {
        uint64_t now_ns;

        if (unlikely(!clock_try(&thread->clock, &now_ns)) ||
            unlikely(__builtin_sub_overflow(now_ns, duration_ns, &start_ns)))
            return false;
    }

    struct shm_pair *head = &thread->launches.shared->head;
    uint64_t *body = rings_run_next(&thread->launches);
    size_t length = launch_length(launch);

    if (unlikely(!body))
        return false;
    write_body(thread, body, launch, start_ns);
    shm_ring_put(&body[length - 1], is_placed(launch)
                                        ? launch_trailer(cell->shared.cell.metric, launch)
                                        : cell->trailer);

    shm_ref bucket = cells_quick_bucket(thread, cell, duration_ns);

    if (unlikely(!bucket))
        return false;
    shm_pair_add_small(head, length);

    uint64_t *segment = thread->segment;

    shm_histogram_count(segment, &cell->shared.owed, bucket);
    if (unlikely(
            shm_pair_add_small(cells_pair(segment, cell->by_span.cached.row.cell), duration_ns)))
        finish_after_full_pair(cell, shape_cell, duration_ns);
    else if (unlikely(shm_pair_add_small(cells_pair(segment, shape_cell), duration_ns)))
        cells_settle(shape_cell);
    return true;
}

/* The same in any rows that the thread has used before. */
static ALWAYS_INLINE bool record_quickly(uint32_t id, const telem_launch *launch)
{
    struct thread *thread = thread_current();
    struct timer_cell *cell = thread_cells(thread)[id];

    if (unlikely(!cell || !has_values(cell, launch) ||
                 !breakdown_try_span(thread, &cell->by_span, path_of(thread, launch))))
        return false;

    shm_ref shape_cell = breakdown_recall_shape(thread, &cell->by_shape, launch->values)
                             ? cell->by_shape.cached_cell
                             : breakdown_try_shape(thread, &cell->by_shape, launch->values);

    return likely(shape_cell) && record_in_rows(thread, cell, shape_cell, launch);
}

void telem_kernel_record(telem_kernel kernel, const telem_launch *launch)
{
    if (unlikely(!IS_INITIALISED(launch) || !record_quickly(kernel.id, launch)))
        record_slowly(kernel.id, launch);
}

static inline telem_launch plain_launch(const uint64_t *values, size_t value_count,
                                        uint64_t duration_ns)
{
    telem_launch launch = TELEM_LAUNCH_INIT;

    launch.values = values;
    launch.value_count = value_count;
    launch.duration_ns = duration_ns;
    return launch;
}

static NOINLINE void launch_slowly(uint32_t id, const uint64_t *values, size_t value_count,
                                   uint64_t duration_ns)
{
    telem_launch launch = plain_launch(values, value_count, duration_ns);

    record_slowly(id, &launch);
}

static NOINLINE void launch_in_other_path(uint32_t id, const uint64_t *values, size_t value_count,
                                          uint64_t duration_ns)
{
    telem_launch launch = plain_launch(values, value_count, duration_ns);

    if (!record_quickly(id, &launch))
        launch_slowly(id, values, value_count, duration_ns);
}

static NOINLINE void launch_of_other_shape(struct timer_cell *cell, const uint64_t *values,
                                           size_t value_count, uint64_t duration_ns)
{
    struct thread *thread = thread_current();
    telem_launch launch = plain_launch(values, value_count, duration_ns);
    shm_ref shape_cell = breakdown_try_shape(thread, &cell->by_shape, values);

    if (unlikely(!shape_cell) || !record_in_rows(thread, cell, shape_cell, &launch))
        launch_slowly(cell->shared.cell.metric, values, value_count, duration_ns);
}

/* As record_quickly(), but each lookup is a call of its own, which keeps the usual case short. */
void telem_kernel_launch(telem_kernel kernel, const uint64_t *values, size_t value_count,
                         uint64_t duration_ns)
{
    struct thread *thread = thread_current();
    struct timer_cell *cell = thread_cells(thread)[kernel.id];
    telem_launch launch = plain_launch(values, value_count, duration_ns);

    if (unlikely(!cell) || unlikely(!has_values(cell, &launch)))
        launch_slowly(kernel.id, values, value_count, duration_ns);
    else if (unlikely(cell->by_span.cached_path != thread_quick_path(thread)))
        launch_in_other_path(kernel.id, values, value_count, duration_ns);
    else if (unlikely(!breakdown_recall_shape(thread, &cell->by_shape, values)))
        launch_of_other_shape(cell, values, value_count, duration_ns);
    else if (!record_in_rows(thread, cell, cell->by_shape.cached_cell, &launch))
        launch_slowly(cell->shared.cell.metric, values, value_count, duration_ns);
}

static bool split_pairs(const telem_value *pairs, size_t count, const char **keys, uint64_t *values)
{
    for (size_t i = 0; i < count; i++) {
        if (!pairs || !pairs[i].key)
            return false;
        keys[i] = pairs[i].key;
        values[i] = pairs[i].value;
    }
    return true;
}

void telem_kernel_launch_named(const char *name, const char *precision, const telem_value *shape,
                               size_t shape_count, const telem_value *tuning, size_t tuning_count,
                               uint64_t duration_ns)
{
    struct process *process = process_running();
    const char *parts[REGISTRY_KERNEL_PARTS];
    const char **keys = parts + REGISTRY_KERNEL_HEAD;
    uint64_t values[TELEM_MAX_KEYS];

    if (!process)
        return;

    bool usable = keys_fit(process, shape_count, tuning_count);

    if (usable && !(split_pairs(shape, shape_count, keys, values) &&
                    split_pairs(tuning, tuning_count, keys + shape_count, values + shape_count))) {
        process_error(process, SHM_ERROR_BAD_ARGUMENT);
        usable = false;
    }
    /* As with a wrong number of values, the launch still counts. */
    if (!usable)
        shape_count = tuning_count = 0;
    parts[0] = name;
    parts[1] = precision;

    uint32_t id = registry_kernel(process, parts, shape_count, tuning_count, NULL);

    if (id)
        telem_kernel_launch((telem_kernel){id}, values, shape_count + tuning_count, duration_ns);
    else
        process_drop_sample(process);
}

void telem_kernel_submitted(telem_kernel kernel)
{
    struct process *process = kernel.id ? process_running() : NULL;
    struct thread *thread = process ? thread_with_lane(process) : NULL;

    if (!thread || !registry_descriptor(process, kernel.id))
        return;
    store_relaxed(&thread->lane->submitted_ns, clock_now(&thread->clock));
    /* Release: a reader that sees the kernel must find its descriptor, and a time no older. */
    store_release(&thread->lane->submitted_kernel, kernel.id);
}
