#include "failure.h"

#include "catalog.h"

bool failure_read(struct segment *segment)
{
    /* Acquire: the failure, its strings and its path must not be seen half made. */
    shm_ref ref = load_acquire(&segment->header->failure);

    if (!ref || segment->process.failure.exception)
        return true;

    const struct shm_failure *stored = segment_at(segment, ref, sizeof(*stored));
    if (!stored)
        return false;

    telem_failure failure = {.time_ns = segment_time_ns(segment, load_relaxed(&stored->time_ns))};
    uint32_t path = load_relaxed(&stored->path);

    if (!catalog_string(segment, load_relaxed(&stored->exception), &failure.exception) ||
        !catalog_string(segment, load_relaxed(&stored->site), &failure.site) ||
        !catalog_path(segment, path, &failure.path, &failure.depth))
        return false;
    segment->process.failure = failure;
    segment->failure_path = path;
    return true;
}
