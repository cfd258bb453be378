#include "segment_state.h"

#include <stdlib.h>
#include <unistd.h>

#include "../decode/catalog.h"
#include "../decode/failure.h"
#include "../decode/lanes.h"

struct update {
    struct segment *segment;
    int live; /* 1, 0, or -errno if the file cannot be asked */
    struct list buffer;
};

static int read_header(void *context)
{
    struct update *update = context;
    struct segment *segment = update->segment;
    const struct shm_header *header = segment->header;
    telem_process *process = &segment->process;
    /* Acquire: a reference must not be seen before its string. */
    shm_ref name = load_acquire(&header->name);
    uint64_t exit_ns = segment_time_ns(segment, load_acquire(&header->exit_ns));

    if (!catalog_string(segment, name, &process->name) ||
        !catalog_string(segment, load_acquire(&header->job), &process->job) ||
        !catalog_string(segment, load_acquire(&header->host), &process->host))
        return segment_failure(segment);
    if (!failure_read(segment))
        return segment_failure(segment);
    if (segment->outer_job)
        process->job = segment->outer_job;
    if (!process->name)
        process->name = "";
    /* Another boot's clock says nothing about this one's: its time ends with its newest record. */
    if (segment->clock_stopped && !process->now_ns) {
        process->now_ns = process->start_ns;
        if (!lanes_sync(segment) || !lanes_newest(segment, &update->buffer, &process->now_ns))
            return segment_failure(segment);
    }
    /* Acquire: the size must not be older than the rank. */
    process->rank = load_acquire(&header->rank) - 1;
    process->world_size = shm_world_size(load_relaxed(&header->world_size));
    segment->flags = load_relaxed(&header->flags);
    process->memory_partial = segment->flags & SHM_FLAG_MEMORY_PARTIAL;
    process->forked = segment->flags & SHM_FLAG_FORKED;
    if (!segment->saved && (update->live == 0 || (update->live < 0 && exit_ns)))
        process->state = exit_ns ? TELEM_STATE_EXITED : TELEM_STATE_DEAD;
    process->now_ns =
        process->state == TELEM_STATE_EXITED && exit_ns ? exit_ns : segment_now_ns(segment);
    return 0;
}

int segment_update(struct segment *segment, telem_error *error)
{
    /* The lock before the header, or a process that exits in between would be taken for dead. */
    struct update update = {segment, segment->saved ? 0 : segment_examine(segment), {0}};
    int status = segment->mappings || segment->fault ? 0 : segment_map_late(segment, error);

    if (!status)
        status = segment_guarded(segment, read_header, &update, error);
    free(update.buffer.items);
    if (segment->fd >= 0 && segment->process.state != TELEM_STATE_RUNNING) {
        close(segment->fd);
        segment->fd = -1;
    }
    return status;
}
