/* Follows a reader's processes from poll to poll. */
#include <stdlib.h>

#include "../attach/reader.h"
#include "../base/error.h"
#include "../decode/catalog.h"
#include "batch.h"

struct telem_cursor {
    telem_reader *reader;
    bool follows_one;
    uint64_t only_id;
    struct list sources; /* struct source *, mostly in the reader's order */
    struct batch batch;
    size_t next; /* in the batch */
    telem_record record;
};

telem_cursor *telem_cursor_open(telem_reader *reader, telem_error *error)
{
    telem_cursor *cursor = calloc(1, sizeof(*cursor));

    if (cursor)
        cursor->reader = reader;
    else
        fail_memory(error);
    return cursor;
}

telem_cursor *telem_cursor_open_process(telem_reader *reader, size_t index, telem_error *error)
{
    const struct segment *segment = reader_segment(reader, index);
    telem_cursor *cursor = segment ? telem_cursor_open(reader, error) : NULL;

    if (cursor) {
        cursor->follows_one = true;
        cursor->only_id = segment->id;
    }
    if (!segment)
        error_describe(error, -ESRCH, "there is no process number %zu; the reader has %zu", index,
                       reader->segments.count);
    return cursor;
}

void telem_cursor_limit(telem_cursor *cursor, size_t newest)
{
    cursor->batch.limit = newest;
}

/* Frees the sources of the processes that the last poll did not meet. */
static void drop_unpolled(telem_cursor *cursor)
{
    struct source **sources = (struct source **)cursor->sources.items;
    size_t kept = 0;

    for (size_t i = 0; i < cursor->sources.count; i++) {
        if (sources[i]->polled) {
            sources[i]->polled = false;
            sources[kept++] = sources[i];
        } else {
            source_free(sources[i]);
        }
    }
    cursor->sources.count = kept;
}

void telem_cursor_close(telem_cursor *cursor)
{
    if (!cursor)
        return;
    drop_unpolled(cursor);
    free(cursor->sources.items);
    batch_free(&cursor->batch);
    free(cursor);
}

/* The search starts at `likely`. NULL with no memory. */
static struct source *source_of(telem_cursor *cursor, const struct segment *segment, size_t likely)
{
    struct source **sources = (struct source **)cursor->sources.items;
    size_t count = cursor->sources.count;

    for (size_t i = 0; i < count; i++) {
        struct source *known = sources[(likely + i) % count];

        if (known->id != segment->id)
            continue;
        if (known->catalog != segment->catalog)
            source_renew(known, segment);
        return known;
    }

    struct source *source = source_new(segment);
    if (source && !list_append(&cursor->sources, (const void *)&source, sizeof(void *))) {
        source_free(source);
        return NULL;
    }
    return source;
}

static int poll_process(telem_cursor *cursor, size_t index, telem_error *error)
{
    struct segment *segment = reader_segment(cursor->reader, index);
    struct source *source = source_of(cursor, segment, index);

    if (!source)
        return fail_memory(error);
    source->polled = true;
    if (source->drained) {
        /* A renewed copy is read on from the same places. */
        if (!segment->process.joined.source)
            source_release_rings(source);
        return 0;
    }
    source->process = segment->process;

    int status = batch_read(&cursor->batch, source, segment, error);
    if (status < 0)
        return status;
    /* The first poll copies whole rings, whose pages would count as the reader's memory twice. */
    if (!source->copied)
        segment_forget_pages(segment);
    source->copied = true;
    source->drained = segment->saved || source->process.state != TELEM_STATE_RUNNING;
    return 0;
}

int telem_cursor_poll(telem_cursor *cursor, telem_error *error)
{
    const struct segment *segment;
    bool running = !cursor->follows_one && telem_reader_is_running(cursor->reader);
    int failure = 0;

    batch_clear(&cursor->batch);
    cursor->next = 0;
    for (size_t index = 0; (segment = reader_segment(cursor->reader, index)); index++) {
        if (cursor->follows_one && cursor->only_id != segment->id)
            continue;
        running |= segment->process.state == TELEM_STATE_RUNNING &&
                   (!segment->saved || segment->process.joined.renewal_ns);

        int status = poll_process(cursor, index, error);

        failure = status < 0 ? status : failure;
    }
    drop_unpolled(cursor);
    batch_sort(&cursor->batch);
    return failure ? failure : running;
}

const telem_record *telem_cursor_next(telem_cursor *cursor)
{
    const struct place *places = cursor->batch.places.items;

    if (cursor->next == cursor->batch.places.count)
        return NULL;
    batch_record(&cursor->batch, &places[cursor->next++], &cursor->record);
    return &cursor->record;
}

void telem_cursor_rewind(telem_cursor *cursor)
{
    cursor->next = 0;
}
