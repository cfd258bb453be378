#include "source.h"

#include <stdlib.h>
#include <string.h>

#include "../decode/catalog.h"
#include "../decode/lanes.h"

/* Past this all names are forgotten, so that following threads that come and go stays bounded. */
enum { MOST_THREADS = 1 << 17 };

struct source_thread {
    uint32_t tid;
    uint64_t named_ns;
    char *name;
};

struct source *source_new(const struct segment *segment)
{
    struct source *source = calloc(1, sizeof(*source));

    if (source)
        source_renew(source, segment);
    return source;
}

void source_renew(struct source *source, const struct segment *segment)
{
    catalog_release(source->catalog);
    source->catalog = catalog_hold(segment->catalog);
    source->id = segment->id;
    source->shift_ns = segment->shift_ns;
    /* Their labels were the old catalog's. */
    source->sessions.count = 0;
    source->drained = false;
}

void source_release_rings(struct source *source)
{
    struct ring_position *rings = source->rings.items;

    for (size_t i = 0; i < source->rings.count; i++)
        free(rings[i].buffer.items);
    free(rings);
    source->rings = (struct list){0};
}

static void forget_threads(struct source *source)
{
    struct source_thread *threads = source->threads.items;

    for (size_t i = 0; i < source->threads.count; i++)
        free(threads[i].name);
    source->threads.count = 0;
}

void source_free(struct source *source)
{
    source_release_rings(source);
    forget_threads(source);
    free(source->threads.items);
    free(source->sessions.items);
    catalog_release(source->catalog);
    free(source);
}

/* In a list sorted by its items' first member: the first item whose key is not below `key`. */
static size_t lower_bound(const struct list *list, size_t size, uint32_t key)
{
    size_t low = 0;

    for (size_t high = list->count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (*(const uint32_t *)((const char *)list->items + middle * size) < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct source_thread *find_thread(const struct source *source, uint32_t tid)
{
    struct source_thread *threads = source->threads.items;
    size_t at = lower_bound(&source->threads, sizeof(*threads), tid);

    return at < source->threads.count && threads[at].tid == tid ? &threads[at] : NULL;
}

static struct source_thread *add_thread(struct source *source, uint32_t tid)
{
    if (source->threads.count == MOST_THREADS)
        forget_threads(source);

    size_t at = lower_bound(&source->threads, sizeof(struct source_thread), tid);
    if (!list_extend(&source->threads, 1, sizeof(struct source_thread)))
        return NULL;

    struct source_thread *thread = (struct source_thread *)source->threads.items + at;
    memmove(thread + 1, thread, (source->threads.count - 1 - at) * sizeof(*thread));
    *thread = (struct source_thread){.tid = tid};
    return thread;
}

static bool set_name(struct source_thread *thread, const char *name)
{
    if (thread->name && strcmp(thread->name, name) == 0)
        return true;
    free(thread->name);
    thread->name = strdup(name);
    return thread->name != NULL;
}

bool source_name_thread(struct source *source, uint32_t tid, const char *name, uint64_t time_ns)
{
    struct source_thread *thread = find_thread(source, tid);

    if (!thread)
        thread = add_thread(source, tid);
    if (!thread)
        return false;
    if (time_ns < thread->named_ns)
        return true;
    thread->named_ns = time_ns;
    return set_name(thread, name);
}

const char *source_thread_name(const struct source *source, uint32_t tid)
{
    const struct source_thread *thread = find_thread(source, tid);

    return thread ? thread->name : NULL;
}

/* A name that the program gave a lane's owner outranks those of records, and they its `comm`. */
static bool name_owner(struct source *source, struct segment *segment, const struct shm_lane *lane,
                       struct arena *scratch)
{
    /* Acquire: the name must not be that of the lane's last owner. */
    uint32_t tid = load_acquire(&lane->tid);
    struct source_thread *thread = find_thread(source, tid);
    const char *name;

    if (!tid || (thread && !load_relaxed(&lane->name)))
        return true;
    if (!lane_name(segment, lane, scratch, &name))
        return false;
    if (!name || load_relaxed(&lane->tid) != tid)
        return true;
    return thread ? set_name(thread, name) : source_name_thread(source, tid, name, 0);
}

const struct source_session *source_session(const struct source *source, uint32_t number)
{
    const struct source_session *sessions = source->sessions.items;
    size_t at = lower_bound(&source->sessions, sizeof(*sessions), number);

    return at < source->sessions.count && sessions[at].number == number ? &sessions[at] : NULL;
}

static int compare_sessions(const void *left, const void *right)
{
    return COMPARE(((const struct source_session *)left)->number,
                   ((const struct source_session *)right)->number);
}

/* Appends those that are newer than `newest_known`, newest first. */
static bool append_sessions(struct source *source, struct segment *segment,
                            const struct source_session *newest_known)
{
    /* Acquire: a session, and all older ones, must not be seen half made. */
    for (shm_ref ref = load_acquire(&segment->header->sessions), next; ref; ref = next) {
        const struct shm_session *shared = segment_at(segment, ref, sizeof(*shared));

        if (!shared)
            return false;

        struct source_session session = {load_relaxed(&shared->number), NULL,
                                         load_relaxed(&shared->start_ns)};
        if (newest_known && session.number <= newest_known->number)
            break;
        next = load_relaxed(&shared->next);
        if (next >= ref)
            return !segment_damaged(segment, "its list of sessions is broken");
        if (!catalog_string(segment, load_relaxed(&shared->label), &session.label) ||
            !list_append(&source->sessions, &session, sizeof(session)))
            return false;
    }
    return true;
}

bool source_sync_sessions(struct source *source, struct segment *segment)
{
    size_t known = source->sessions.count;
    struct source_session newest = {0};

    if (known)
        newest = ((struct source_session *)source->sessions.items)[known - 1];
    if (!append_sessions(source, segment, known ? &newest : NULL)) {
        source->sessions.count = known;
        return false;
    }
    if (source->sessions.count > known)
        list_sort(&source->sessions, sizeof(newest), compare_sessions);
    source->first_session = load_relaxed(&segment->header->first_session);
    return true;
}

bool source_sync_threads(struct source *source, struct segment *segment, struct arena *scratch)
{
    for (size_t number = 0; number < segment->lanes.count; number++) {
        if (!name_owner(source, segment, lane_at(segment, number), scratch))
            return false;
    }
    return true;
}
