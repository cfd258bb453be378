#include "cells.h"

#include "registry.h"

static void link_cell(struct thread *thread, struct shm_cell *cell, uint32_t id)
{
    *cell = (struct shm_cell){thread->lane->cells, id};
    /* Release: a reader that sees the cell must find its metric and its link. */
    store_release(&thread->lane->cells, space_ref(thread->header, cell));
}

uint64_t *cells_counter(struct thread *thread, const struct shm_metric *counter)
{
    /* Inline code adds without looking, so it must not find the cell of a saturating counter. */
    void **table =
        counter->flags & SHM_SATURATING ? thread->saturating_cells : thread_cells(thread);

    if (!table[counter->id]) {
        struct shm_counter_cell *cell = thread_alloc(thread, sizeof *cell, SHM_WORD);

        if (!cell)
            return NULL;
        link_cell(thread, &cell->cell, counter->id);
        table[counter->id] = &cell->value;
    }
    return table[counter->id];
}

struct shm_timer_cell *cells_timer(struct thread *thread, uint32_t id)
{
    struct shm_timer_cell *cell = thread_cells(thread)[id];

    if (cell)
        return cell;

    const struct shm_metric *descriptor = registry_descriptor(thread->process, id);

    if (!descriptor || !(cell = thread_alloc(thread, sizeof *cell, SHM_CACHE_LINE)))
        return NULL;
    cell->value_count = descriptor->kind == SHM_KERNEL ? descriptor->string_count : 0;
    cell->owed = space_ref(thread->header, &cell->nowhere);
    link_cell(thread, &cell->cell, id);
    thread_cells(thread)[id] = cell;
    return cell;
}

bool cells_need_row(struct thread *thread, struct shm_timer_cell *cell, uint64_t duration_ns)
{
    shm_ref *ref = &cell->rows[shm_bucket_of(duration_ns) / SHM_ROW_BUCKETS];
    struct shm_row *row = *ref ? NULL : thread_alloc(thread, sizeof *row, SHM_CACHE_LINE);

    /* Release: a reader that sees the row must find it below the high-water mark. */
    if (row)
        store_release(ref, space_ref(thread->header, row));
    return *ref != 0;
}

bool cells_sample(struct process *process, struct thread *thread, uint32_t id, uint64_t duration_ns)
{
    struct shm_timer_cell *cell = thread ? cells_timer(thread, id) : NULL;

    if (!cell || !cells_need_row(thread, cell, duration_ns)) {
        process_drop_sample(process);
        return false;
    }
    cells_count(thread, cell, shm_bucket_of(duration_ns), duration_ns);
    return true;
}
