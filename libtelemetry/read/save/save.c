/* Saved copies: each segment rebuilt, object by object, without what no reader looks at. */
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "../attach/directory.h"
#include "../attach/dropped.h"
#include "../attach/reader.h"
#include "../attach/segment_state.h"
#include "../base/error.h"
#include "../cursor/source.h"
#include "../decode/catalog.h"
#include "../decode/open_spans.h"
#include "../metric/metric.h"
#include "lane.h"
#include "shm/breakdown.h"
#include "shm/detached.h"

/* Before the cells, as a snapshot does: an adapter's gauge says what they may still lack. */
static bool read_values(struct saving *saving)
{
    struct segment *segment = saving->segment;
    const struct list *briefs = &segment->catalog->briefs;

    if (!catalog_sync(segment))
        return false;
    for (size_t i = 0; i < briefs->count; i++) {
        const struct shm_metric *shared = segment_at(
            segment, ((const struct brief *)briefs->items)[i].descriptor, sizeof(*shared));
        uint64_t *value = shared ? list_extend(&saving->values, 1, sizeof(*value)) : NULL;

        if (!value)
            return false;
        /* Acquire: the cells must not be older than the gauge. */
        *value = load_acquire(&shared->value);
    }
    return true;
}

static bool save_breakdown_rows(struct saving *saving, shm_ref *newest)
{
    const struct list *rows = &saving->segment->catalog->rows;

    for (size_t i = 0; i < rows->count; i++) {
        const struct row_entry *entry = ((const struct row_entry *const *)rows->items)[i];
        struct shm_breakdown_row start = {.next = *newest,
                                          .id = entry->number + 1,
                                          .metric = entry->of->number + 1,
                                          .path = entry->parent,
                                          .by = (uint8_t)entry->by};

        if (!image_add_row(&saving->image, &start, &entry->row, newest))
            return false;
    }
    return true;
}

static bool save_metrics(struct saving *saving, shm_ref *newest)
{
    struct segment *segment = saving->segment;
    const struct catalog *catalog = segment->catalog;
    const uint64_t *values = saving->values.items;

    if (!catalog_sync_rows(segment))
        return false;
    for (size_t i = 0; i < catalog->entries.count; i++) {
        const struct entry *entry = ((struct entry *const *)catalog->entries.items)[i];
        const struct description *description = entry->description;
        const struct brief *brief = (const struct brief *)catalog->briefs.items + i;
        const struct shm_metric *shared = segment_at(segment, brief->descriptor, sizeof(*shared));
        telem_metric metric;

        if (!shared)
            return false;

        struct shm_metric start = {.value = i < saving->values.count ? values[i]
                                                                     : load_relaxed(&shared->value),
                                   .next = *newest,
                                   .id = entry->number + 1,
                                   .flags = load_relaxed(&shared->flags),
                                   .shape_count = description->shape_count};
        entry_metric(entry, &metric);
        if (!image_add_metric(&saving->image, &start, &metric, description->keys,
                              description->key_count, newest))
            return false;
    }
    return true;
}

static bool save_sessions(struct saving *saving, struct shm_header *header)
{
    const struct source *source = saving->source;

    if (!source_sync_sessions(saving->source, saving->segment))
        return false;
    header->first_session = source->first_session;
    for (size_t i = 0; i < source->sessions.count; i++) {
        const struct source_session *session =
            (const struct source_session *)source->sessions.items + i;
        struct shm_session copy = {
            .next = header->sessions, .number = session->number, .start_ns = session->start_ns};

        if (!image_add_string(&saving->image, session->label, &copy.label) ||
            !image_add(&saving->image, &copy, sizeof(copy), &header->sessions))
            return false;
    }
    return true;
}

/* All in one block. Spans come before the records that they leave. */
static bool save_detached_spans(struct saving *saving, struct shm_header *header)
{
    struct list slots = {0};
    bool saved = open_spans_copy_detached(saving->segment, &slots);
    struct shm_detached_block block = {.count = (uint32_t)slots.count};
    shm_ref after_block;

    header->unlisted_spans = load_relaxed(&saving->segment->header->unlisted_spans);
    for (size_t i = 0; saved && i < slots.count; i++)
        saved = save_site(saving, &((struct shm_detached_slot *)slots.items)[i].site);
    if (saved && slots.count) {
        saved = image_add(&saving->image, &block, sizeof(block), &header->detached_blocks) &&
                image_add(&saving->image, slots.items, slots.count * sizeof(*block.slots),
                          &after_block);
    }
    free(slots.items);
    return saved;
}

static bool is_copy(const struct segment *segment)
{
    return segment->saved && !segment->generation;
}

static bool save_failure(struct saving *saving, shm_ref *ref)
{
    const telem_failure *failure = &saving->segment->process.failure;
    struct shm_failure copy = {.time_ns = failure->time_ns - saving->segment->shift_ns,
                               .path = saving->segment->failure_path};

    return !failure->exception ||
           (image_add_string(&saving->image, failure->exception, &copy.exception) &&
            image_add_string(&saving->image, failure->site, &copy.site) &&
            image_add(&saving->image, &copy, sizeof(copy), ref));
}

static bool fill_header(struct saving *saving, struct shm_header *header)
{
    static const enum shm_saved states[] = {[TELEM_STATE_RUNNING] = SHM_SAVED_RUNNING,
                                            [TELEM_STATE_EXITED] = SHM_SAVED_EXITED,
                                            [TELEM_STATE_DEAD] = SHM_SAVED_DEAD};
    struct segment *segment = saving->segment;
    const struct shm_header *shared = segment->header;
    const telem_process *process = &segment->process;
    const char *job = process->job;

    /* Its host's own times and job, by which another copy of it is known. */
    if (is_copy(segment) && !catalog_string(segment, load_relaxed(&shared->job), &job))
        return false;

    header->pid = process->pid;
    header->id = saving->segment->id;
    header->start_ns = process->start_ns - segment->shift_ns;
    header->start_unix_ns = process->start_unix_ns;
    header->exit_ns =
        process->state == TELEM_STATE_EXITED ? process->now_ns - segment->shift_ns : 0;
    memcpy(header->boot_id, shared->boot_id, sizeof(header->boot_id));
    header->saved_ns = is_copy(segment) ? segment->saved_as.saved_ns : segment_now_ns(segment);
    header->saved = states[process->state];
    header->dropped_processes = saving->dropped_processes;
    header->folded = process->folded;
    header->rank = process->rank + 1;
    header->world_size = shm_stored_world_size(process->world_size);
    header->refusals = cells_refusals(shared);
    header->flags = load_relaxed(&shared->flags) &
                    (SHM_FLAG_CHANGED | SHM_FLAG_MEMORY_PARTIAL | SHM_FLAG_FORKED);
    header->dropped_samples = load_relaxed(&shared->dropped_samples);
    header->dropped_records = load_relaxed(&shared->dropped_records);
    header->dropped_submissions = load_relaxed(&shared->dropped_submissions);
    for (size_t i = 0; i < SHM_ERROR_SLOTS; i++)
        header->errors[i] = load_relaxed(&shared->errors[i]);
    return image_add_string(&saving->image, process->name, &header->name) &&
           image_add_string(&saving->image, process->host, &header->host) &&
           image_add_string(&saving->image, job, &header->job) &&
           image_add(&saving->image, &saving->copy, sizeof(saving->copy), &header->copy);
}

/* Metrics, rows and sessions come after the lanes, so that none that a record names is missing. */
static int build_image(void *context)
{
    struct saving *saving = context;
    struct segment *segment = saving->segment;
    struct shm_header header = {.magic = SHM_MAGIC, .version = SHM_VERSION};
    shm_ref start;
    bool built = image_add(&saving->image, &header, sizeof(header), &start) &&
                 read_values(saving) && save_detached_spans(saving, &header) && lanes_sync(segment);

    for (size_t number = 0; built && number < segment->lanes.count; number++)
        built = save_lane(saving, lane_at(segment, number), &header.lanes);
    built = built && save_metrics(saving, &header.metrics) &&
            save_breakdown_rows(saving, &header.breakdown_rows) && save_sessions(saving, &header) &&
            save_failure(saving, &header.failure) && fill_header(saving, &header) &&
            image_finish(&saving->image, &header);
    return built ? 0 : segment_failure(segment);
}

/* A part of joined copies stays of the copy that it came in. */
static struct shm_copy copy_of(const struct segment *segment, struct shm_copy new_copy)
{
    const telem_joined *joined = &segment->process.joined;
    struct shm_copy copy = segment->saved_as.copy;

    if (is_copy(segment)) {
        new_copy.flags |= copy.flags & (SHM_COPY_ONE_RANK | SHM_COPY_OF_JOB);
        memcpy(new_copy.outer_jobs, copy.outer_jobs, sizeof(copy.outer_jobs));
    }
    if (!joined->source)
        return new_copy;
    copy.skew_ns = joined->clock_skew_ns;
    copy.silent_ns = joined->silent_ns;
    copy.images_after = new_copy.images_after;
    copy.flags |= SHM_COPY_JOINED | (joined->stale ? SHM_COPY_STALE : 0);
    copy.flags |= new_copy.flags & SHM_COPY_ONE_RANK;
    return copy;
}

static int write_image(const struct saved_image *image, int fd, telem_error *error)
{
    errno = -image_write(image, fd);
    return errno ? fail_system(error, "write", "the saved copy") : 0;
}

static int save_segment(struct segment *segment, struct shm_copy copy, uint64_t dropped, int fd,
                        telem_error *error)
{
    struct saving saving = {.segment = segment,
                            .dropped_processes = dropped,
                            .copy = copy_of(segment, copy),
                            .trims_rings = copy.every_ns && !(copy.flags & SHM_COPY_LAST),
                            .source = source_new(segment)};

    if (!saving.source)
        return fail_memory(error);

    int status = segment_update(segment, error);
    if (!status)
        status = segment_guarded(segment, build_image, &saving, error);
    if (!status)
        status = write_image(&saving.image, fd, error);
    if (segment->saved)
        segment_forget_pages(segment);
    image_free(&saving.image);
    source_free(saving.source);
    free(saving.values.items);
    free(saving.ring.items);
    free(saving.slots.items);
    free(saving.labels.items);
    return status;
}

/* It still tells of the members that are missing. */
static int save_empty(const telem_reader *reader, struct shm_copy copy, int fd, telem_error *error)
{
    struct shm_header header = {.magic = SHM_MAGIC,
                                .version = SHM_VERSION,
                                .id = copy.id,
                                .saved = SHM_SAVED_EXITED,
                                .dropped_processes = dropped_processes(reader, NULL)};
    struct saved_image image = {0};
    shm_ref start;

    copy.flags |= SHM_COPY_EMPTY;

    bool built = image_add(&image, &header, sizeof(header), &start) &&
                 image_add_string(&image, reader->selection.text, &header.job) &&
                 image_add(&image, &copy, sizeof(copy), &header.copy) &&
                 image_finish(&image, &header);
    int status = built ? write_image(&image, fd, error) : fail_memory(error);

    image_free(&image);
    return status;
}

static void describe_job(const telem_reader *reader, struct shm_copy *copy)
{
    int directory = directory_open(reader->directory, 0, NULL);

    copy->flags |= SHM_COPY_OF_JOB;
    if (directory < 0)
        return;
    directory_find_outer_jobs(directory, shm_job_hash(reader->selection.text), copy->outer_jobs,
                              SHM_COPY_OUTER_JOBS);
    close(directory);
}

/* Each copy keeps its own count, so that they are not counted again where it turns up twice. */
static uint64_t dropped_of_no_copy(const telem_reader *reader)
{
    uint64_t count = dropped_processes(reader, NULL);

    for (size_t i = 0; i < reader->segments.count; i++)
        count = saturating_subtract(count, reader_segment(reader, i)->dropped_processes);
    return count;
}

static int save(telem_reader *reader, struct shm_copy copy, int fd, telem_error *error)
{
    int status = 0;

    if (getrandom(&copy.id, sizeof(copy.id), 0) < 0)
        return fail_system(error, "name", "the saved copy");
    if (reader->selection.rank != TELEM_UNKNOWN)
        copy.flags |= SHM_COPY_ONE_RANK;
    if (reader->selection.kind == TARGET_JOB)
        describe_job(reader, &copy);
    if (!reader_segment(reader, 0))
        return save_empty(reader, copy, fd, error);
    for (size_t index = 0; !status && index < reader->segments.count; index++) {
        struct segment *segment = reader_segment(reader, index);
        uint64_t dropped = segment->dropped_processes;

        if (index == 0)
            dropped = saturating_add(dropped, dropped_of_no_copy(reader));
        copy.images_after = (uint32_t)(reader->segments.count - 1 - index);
        status = save_segment(segment, copy, dropped, fd, error);
    }
    return status;
}

int telem_reader_save(telem_reader *reader, int fd, telem_error *error)
{
    if (!reader_segment(reader, 0))
        return FAIL(error, -ESRCH, "there is no process to save");
    return save(reader, (struct shm_copy){0}, fd, error);
}

int telem_reader_save_renewal(telem_reader *reader, int fd, uint64_t every_ns, bool is_last,
                              telem_error *error)
{
    struct shm_copy copy = {.every_ns = every_ns, .flags = is_last ? SHM_COPY_LAST : 0};

    if (!every_ns)
        return FAIL(error, -EINVAL, "a copy cannot be renewed every 0 s");
    return save(reader, copy, fd, error);
}
