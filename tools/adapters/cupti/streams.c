#include "cupti/streams.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "common/adapter.h"
#include "common/process.h"
#include "common/range_map.h"

/* A stream, or an event with what it took over from the stream on which it was last recorded. */
struct handle {
    struct range address;
    struct cover cover;
    bool non_blocking;
    uint64_t capture_origin; /* the stream that began the capture; it lasts while that one's does */
    uint64_t capture_moment;
};

static _Atomic uint64_t moment = 1;
static _Atomic unsigned captures;

/* Under process_lock(). */
static struct range_map handles;
static uint64_t captures_void_until;

uint64_t streams_moment(void)
{
    return moment;
}

/* All zero for one that was never heard of. */
static struct handle look_up(uint64_t address)
{
    const struct handle *handle = range_map_find(&handles, address);

    return handle ? *handle : (struct handle){0};
}

static struct handle look_up_locking(uint64_t address)
{
    struct handle handle;

    process_lock();
    handle = look_up(address);
    process_unlock();
    return handle;
}

static void store(uint64_t address, struct handle value)
{
    struct handle *known = range_map_find(&handles, address);
    struct handle *handle = known ? known : adapter_allocate(sizeof(*handle));

    if (!handle)
        return;
    *handle = value;
    handle->address = (struct range){address, address};
    if (!known)
        range_map_put(&handles, &handle->address);
}

struct cover streams_cover(uint64_t stream, uint32_t device)
{
    return (struct cover){stream, device, ++moment, look_up_locking(stream).cover.others_before};
}

/* An event that was not seen to be recorded, as one in a graph is not, may stand for anything. */
struct cover streams_cover_of_event(uint64_t event, uint32_t device)
{
    struct cover cover = look_up_locking(event).cover;

    return cover.before ? cover : streams_cover(STREAM_ANY | device, device);
}

bool streams_covers(const struct cover *cover, uint64_t stream, uint32_t device, uint64_t when)
{
    uint64_t either = stream | cover->stream;

    if (when < cover->others_before)
        return true;
    if (when >= cover->before)
        return false;
    if (stream == cover->stream)
        return true;
    if (device != cover->device)
        return false;
    if (either & STREAM_ANY)
        return true;
    if (!(either & STREAM_LEGACY))
        return false;

    /* The legacy stream and the streams that block wait for each other. */
    uint64_t other = stream & STREAM_LEGACY ? cover->stream : stream;

    return !look_up_locking(other).non_blocking;
}

static bool is_captured(const struct handle *handle)
{
    return handle->capture_moment > captures_void_until &&
           look_up(handle->capture_origin).capture_moment == handle->capture_moment;
}

bool streams_is_capturing(uint64_t stream)
{
    struct handle handle;
    bool capturing;

    if (!captures)
        return false;
    process_lock();
    handle = look_up(stream);
    capturing = is_captured(&handle);
    process_unlock();
    return capturing;
}

void streams_created(uint64_t stream, bool non_blocking)
{
    process_lock();
    store(stream, (struct handle){.non_blocking = non_blocking});
    process_unlock();
}

void streams_event_recorded(uint64_t event, uint64_t stream, uint32_t device)
{
    struct handle handle;

    process_lock();
    handle = look_up(stream);
    handle.cover = is_captured(&handle)
                       ? (struct cover){0}
                       : (struct cover){stream, device, ++moment, handle.cover.others_before};
    store(event, handle);
    process_unlock();
}

static void join(uint64_t stream, const struct handle *event)
{
    struct handle waiting = look_up(stream);

    if (is_captured(event)) {
        waiting.capture_origin = event->capture_origin;
        waiting.capture_moment = event->capture_moment;
    }
    if (event->cover.before > waiting.cover.others_before)
        waiting.cover.others_before = event->cover.before;
    store(stream, waiting);
}

void streams_event_awaited(uint64_t event, uint64_t stream, uint32_t device)
{
    struct handle recorded;

    process_lock();
    recorded = look_up(event);
    join(stream, &recorded);
    if (recorded.cover.before && recorded.cover.device != device)
        join(STREAM_ANY | device, &recorded);
    process_unlock();
}

void streams_capture_began(uint64_t stream)
{
    uint64_t began = ++moment;
    struct handle handle;

    process_lock();
    handle = look_up(stream);
    handle.capture_origin = stream;
    handle.capture_moment = began;
    captures++;
    store(stream, handle);
    process_unlock();
}

void streams_capture_ended(uint64_t stream)
{
    struct handle handle;

    process_lock();
    handle = look_up(stream);
    /* Only the stream that began a capture can end it. */
    if (handle.capture_origin == stream && is_captured(&handle)) {
        handle.capture_moment = 0;
        captures--;
        store(stream, handle);
    }
    process_unlock();
}

void streams_forget(uint64_t stream_or_event)
{
    streams_capture_ended(stream_or_event);
    process_lock();
    free(range_map_take(&handles, stream_or_event));
    process_unlock();
}

void streams_forget_captures(void)
{
    process_lock();
    captures = 0;
    captures_void_until = moment;
    process_unlock();
}
