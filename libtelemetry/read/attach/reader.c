#include "reader.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "../base/clock.h"
#include "segment_open.h"

struct known_job *reader_job(const telem_reader *reader, uint64_t hash)
{
    for (size_t i = 0; hash && i < reader->jobs.count; i++) {
        if (reader_job_at(reader, i)->hash == hash)
            return reader_job_at(reader, i);
    }
    return NULL;
}

void reader_remark(telem_reader *reader, const char *message, bool skipped)
{
    if (reader->is_catching_up)
        return;

    telem_remark remark = {arena_text(&reader->remark_texts, message, strlen(message)), skipped};
    if (remark.message)
        list_append(&reader->remarks, &remark, sizeof(remark));
}

void reader_close_superseded(telem_reader *reader)
{
    size_t kept = 0;

    for (size_t i = 0; i < reader->segments.count; i++) {
        struct segment *segment = reader_segment(reader, i);

        if (segment->superseded)
            segment_close(segment);
        else
            segments_of(&reader->segments)[kept++] = segment;
    }
    reader->segments.count = kept;
}

static void close_all(struct list *segments)
{
    for (size_t i = 0; i < segments->count; i++)
        segment_close(segments_of(segments)[i]);
    free(segments->items);
}

void reader_release(telem_reader *reader)
{
    close_all(&reader->segments);
    close_all(&reader->set_aside);
    free(reader->jobs.items);
    free(reader->remarks.items);
    arena_release(&reader->remark_texts);
    free(reader->selection.text);
    free(reader->directory);
    free(reader->copies.folder);
    free(reader->copies.name);
    free(reader->copies.files.items);
    scratch_release(&reader->scratch);
}

const telem_process *telem_reader_process(const telem_reader *reader, size_t index)
{
    const struct segment *segment = reader_segment(reader, index);

    return segment ? &segment->process : NULL;
}

bool telem_reader_is_running(const telem_reader *reader)
{
    for (size_t i = 0; i < reader->segments.count; i++) {
        const struct segment *segment = reader_segment(reader, i);

        if (segment->process.state == TELEM_STATE_RUNNING && !segment->saved)
            return true;
    }
    return reader->target_job.held || reader->forker.pid || reader->copies.is_renewed;
}

uint64_t telem_reader_now_ns(const telem_reader *reader)
{
    uint64_t newest_ns = 0;

    for (size_t i = 0; !reader->directory && i < reader->segments.count; i++) {
        uint64_t own_ns = segment_now_ns(reader_segment(reader, i));

        if (own_ns > newest_ns)
            newest_ns = own_ns;
    }
    return newest_ns ? newest_ns : clock_ns(CLOCK_MONOTONIC);
}

const telem_remark *telem_reader_remark(const telem_reader *reader, size_t index)
{
    return index < reader->remarks.count ? (const telem_remark *)reader->remarks.items + index
                                         : NULL;
}
