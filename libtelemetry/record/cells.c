#include "cells.h"

#include "registry.h"
#include "rings.h"

struct timer_cell cells_none;

bool cells_settle(shm_ref row_cell)
{
    shm_pair_settle(cells_pair(thread_current()->segment, row_cell));
    return true;
}

static void make_plain_counter(struct thread *thread, uint32_t id)
{
    struct shm_counter_cell *cell = thread_alloc(thread, sizeof *cell, SHM_WORD, LACKS_CELLS);

    if (!cell)
        return;
    thread_link_cell(thread, &cell->cell, id);
    thread_cells(thread)[id] = &cell->value;
}

static void make_special_counter(struct thread *thread, const struct shm_metric *counter)
{
    struct special_counter_cell *cell = thread_alloc(thread, sizeof *cell, SHM_WORD, LACKS_CELLS);

    if (!cell)
        return;
    cell->saturating = counter->flags & SHM_SATURATING;
    cell->has_rows = counter->flags & SHM_HAS_SPAN_ROWS;
    cell->plain_path = NO_PATH;
    breakdown_init_spans(&cell->by_span, counter,
                         thread_link_cell(thread, &cell->shared.cell, counter->id));
    thread_cells(thread)[counter->id] = (void *)-(uintptr_t)cell;
}

void cells_make_counter(struct thread *thread, const struct shm_metric *counter)
{
    if (counter->flags & (SHM_SATURATING | SHM_HAS_SPAN_ROWS))
        make_special_counter(thread, counter);
    else
        make_plain_counter(thread, counter->id);
}

static void init_shared(struct thread *thread, struct shm_timer_cell *cell)
{
    cell->pair = shm_pair_of(0, 0);
    cell->owed = thread_ref(thread, &cell->nowhere);
}

struct timer_cell *cells_timer(struct thread *thread, uint32_t id)
{
    struct timer_cell *cell = thread_cells(thread)[id];

    if (cell)
        return cell;

    const struct shm_metric *descriptor = registry_descriptor(thread->process, id);

    if (!descriptor || !(cell = thread_alloc(thread, sizeof *cell, SHM_CACHE_LINE, LACKS_CELLS)))
        return NULL;
    if (descriptor->kind == SHM_TIMER) {
        cell->trailer = shm_trailer(SHM_RECORD_SPAN, 0, id, SPAN_LENGTH);
    } else {
        cell->value_count = descriptor->string_count;
        cell->trailer =
            shm_trailer(SHM_RECORD_LAUNCH, 0, id, SHM_LAUNCH_WORDS + descriptor->string_count + 1);
    }
    init_shared(thread, &cell->shared);
    breakdown_init_shapes(&cell->by_shape, descriptor, thread);
    breakdown_init_spans(&cell->by_span, descriptor,
                         thread_link_cell(thread, &cell->shared.cell, id));
    cell->by_span.cached.timer = cell;
    thread_cells(thread)[id] = cell;
    return cell;
}

static struct shm_timer_cell *histogram_for(struct timer_cell *cell, uint64_t duration_ns)
{
    return duration_ns < SHM_PAIR_LARGE ? &cell->shared : cell->of_large;
}

static bool make_cell_of_large(struct thread *thread, struct timer_cell *cell)
{
    cell->of_large = thread_alloc(thread, sizeof *cell->of_large, SHM_CACHE_LINE, LACKS_CELLS);
    if (!cell->of_large)
        return false;
    init_shared(thread, cell->of_large);
    thread_link_cell(thread, &cell->of_large->cell, cell->shared.cell.metric);
    return true;
}

/* Makes the histogram's row for `duration_ns` if it is missing. False if it cannot. */
static bool need_row(struct thread *thread, struct timer_cell *cell, uint64_t duration_ns)
{
    if (!histogram_for(cell, duration_ns) && !make_cell_of_large(thread, cell))
        return false;

    shm_ref *refs = histogram_for(cell, duration_ns)->rows;
    unsigned number = shm_bucket_of(duration_ns) / SHM_ROW_BUCKETS;

    if (refs[number])
        return true;

    /* The first two rows are made side by side, for cells_quick_bucket(). */
    unsigned first = number < 2 ? 0 : number;
    unsigned count = number < 2 ? 2 : 1;
    struct shm_row *rows = thread_alloc(thread, count * sizeof *rows, SHM_CACHE_LINE, LACKS_CELLS);

    if (!rows)
        return false;
    for (unsigned i = 0; i < count; i++) {
        /* Release: a reader that sees the row must find it below the high-water mark. */
        store_release(&refs[first + i], thread_ref(thread, &rows[i]));
    }
    return true;
}

/* The histogram must have the duration's row. */
static void count_timed(struct thread *thread, struct timer_cell *cell, shm_ref row_cell,
                        uint64_t duration_ns)
{
    struct shm_timer_cell *histogram = histogram_for(cell, duration_ns);
    unsigned number = shm_bucket_of(duration_ns);
    shm_ref bucket = histogram->rows[number / SHM_ROW_BUCKETS] + number % SHM_ROW_BUCKETS;

    shm_histogram_count(thread->segment, &histogram->owed, bucket);
    shm_pair_add(cells_pair(thread->segment, row_cell), duration_ns);
}

bool cells_sample(struct process *process, struct thread *thread, uint32_t id, uint64_t duration_ns,
                  shm_ref row_cell, uint32_t path)
{
    struct timer_cell *cell = NULL;

    if (duration_ns >= NEGATIVE_DURATION)
        process_error(process, SHM_ERROR_NEGATIVE_DURATION);
    else if (thread)
        cell = cells_timer(thread, id);
    if (!cell || !need_row(thread, cell, duration_ns)) {
        process_drop_sample(process);
        return false;
    }
    if (!row_cell)
        row_cell = breakdown_by_span(thread, &cell->by_span, path).cell;
    count_timed(thread, cell, row_cell, duration_ns);
    return true;
}

struct timer_cell *cells_prepare_run(struct process *process, struct thread *thread, uint32_t id,
                                     uint64_t *duration_ns)
{
    struct timer_cell *cell = thread ? cells_timer(thread, id) : NULL;

    if (*duration_ns >= NEGATIVE_DURATION && *duration_ns != TELEM_UNKNOWN) {
        process_error(process, SHM_ERROR_NEGATIVE_DURATION);
        *duration_ns = TELEM_UNKNOWN;
    }
    if (cell && (*duration_ns == TELEM_UNKNOWN || need_row(thread, cell, *duration_ns)))
        return cell;
    process_drop_sample(process);
    return NULL;
}

static void count_untimed(struct thread *thread, shm_ref ref)
{
    struct shm_breakdown_cell *cell = thread_at(thread, ref);

    /* Release: a reader that counts a launch must find it in the ring. */
    add_own_release(&cell->untimed, 1);
}

void cells_count_run(struct thread *thread, struct timer_cell *cell, uint64_t duration_ns,
                     uint32_t path, shm_ref shape_cell)
{
    shm_ref span_cell = breakdown_by_span(thread, &cell->by_span, path).cell;

    if (duration_ns == TELEM_UNKNOWN) {
        count_untimed(thread, span_cell);
        count_untimed(thread, shape_cell);
    } else {
        count_timed(thread, cell, span_cell, duration_ns);
        shm_pair_add(cells_pair(thread->segment, shape_cell), duration_ns);
    }
}
