#include "draft.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "../attach/directory.h"
#include "../attach/segment_open.h"
#include "../snapshot/take.h"
#include "past_image.h"

/* The segments of one image, and what is made of them. */
struct group {
    struct draft *draft;
    struct segment *const *segments;
    size_t count;
    uint64_t earlier_id; /* of the image that it replaces */
    struct layout layout;
    struct shm_header header;
    struct list window_files; /* const char *, in `arena` */
    struct arena arena;
    int status;
};

/* With the events, for submissions are counted by listing them. */
static int take_group(const struct draft *draft, struct segment *const *segments, size_t count,
                      const char *window_file, telem_snapshot **snapshot)
{
    struct take take = {.segments = segments,
                        .count = count,
                        .scratch = draft->scratch,
                        .window = window_file,
                        .window_file = window_file};

    *snapshot = snapshot_new();
    return *snapshot ? take_snapshot(&take, *snapshot, NULL) : -ENOMEM;
}

static bool note_window_file(const char *name, void *context)
{
    struct group *group = context;
    const char **known = (const char **)group->window_files.items;

    if (baseline_is_draft(name))
        return true;
    for (size_t i = 0; i < group->window_files.count; i++) {
        if (strcmp(known[i], name) == 0)
            return true;
    }

    const char *copy = arena_text(&group->arena, name, strlen(name));
    if (!copy || !list_append(&group->window_files, (const void *)&copy, sizeof(void *)))
        group->status = -ENOMEM;
    return !group->status;
}

static int find_window_files(struct group *group)
{
    for (size_t i = 0; !group->status && i < group->count; i++) {
        int folder = open(group->segments[i]->windows, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

        if (folder < 0 && errno != ENOENT)
            return -errno;
        if (folder < 0)
            continue;

        int status = shm_directory_each(folder, note_window_file, group);
        close(folder);
        if (status)
            return status;
    }
    return group->status;
}

/* The window of the sum starts with the earliest of its parts', and has been reset as often. */
static int store_baseline(const struct group *group, const telem_snapshot *window,
                          const char *window_file)
{
    const struct draft *draft = group->draft;
    const struct part *parts = window->parts.items;
    const telem_process *processes = window->processes.items;
    struct totals baseline = {0};
    uint64_t sequence = 0;
    char name[SHM_FILE_NAME_BYTES];
    char folder[DIRECTORY_PATH_BYTES];
    int status = layout_totals(&group->layout, window, &baseline) ? 0 : -ENOMEM;

    baseline.head.time_ns = UINT64_MAX;
    for (size_t i = 0; i < window->parts.count; i++) {
        if (parts[i].window_start_ns < baseline.head.time_ns)
            baseline.head.time_ns = parts[i].window_start_ns;
        if (processes[i].window_sequence > sequence)
            sequence = processes[i].window_sequence;
    }
    shm_file_name(&(struct shm_file){0, group->header.generation, draft->job}, SHM_WINDOWS_SUFFIX,
                  name);
    snprintf(folder, sizeof(folder), "%s/%s", draft->directory_path, name);
    if (!status) {
        totals_seal(&baseline);
        status = window_store(folder, window_file, &draft->like, sequence, &baseline);
    }
    free(baseline.words.items);
    return status;
}

static int store_baselines(struct group *group)
{
    int status = find_window_files(group);

    for (size_t i = 0; !status && i < group->window_files.count; i++) {
        const char *window_file = ((const char **)group->window_files.items)[i];
        telem_snapshot *window;

        status = take_group(group->draft, group->segments, group->count, window_file, &window);
        if (!status)
            status = store_baseline(group, window, window_file);
        telem_snapshot_free(window);
    }
    return status;
}

static uint64_t end_of(const telem_process *process)
{
    if (process->state == TELEM_STATE_EXITED)
        return process->now_ns;
    return process->last_record_ns != TELEM_UNKNOWN ? process->last_record_ns : process->start_ns;
}

/* A fork with no rank that was killed is a worker that its pool has ended, and was not stuck. */
static bool answers_for_its_spans(const telem_process *process)
{
    bool was_killed = process->state == TELEM_STATE_DEAD && !process->failure.exception;

    return !(was_killed && process->forked && process->rank == TELEM_UNKNOWN);
}

/* A past lists no open spans. It keeps their number, so that no rule on them passes for that. */
static uint32_t count_left_open(const telem_snapshot *life)
{
    const telem_process *process;
    const telem_open_span *span;
    uint64_t count = 0;

    for (size_t i = 0; (process = telem_snapshot_process(life, i)); i++) {
        if (!answers_for_its_spans(process))
            continue;
        count += process->unlisted_spans;
        for (size_t k = 0; (span = telem_snapshot_open_span(life, k)); k++)
            count += span->pid == process->pid;
    }
    return count < UINT32_MAX ? (uint32_t)count : UINT32_MAX;
}

static void describe(struct shm_header *header, const telem_snapshot *life)
{
    const telem_process *processes = life->processes.items;

    header->rank = processes[0].rank + 1;
    header->world_size = shm_stored_world_size(processes[0].world_size);
    header->start_ns = UINT64_MAX;
    for (size_t i = 0; i < life->processes.count; i++) {
        const telem_process *process = &processes[i];

        if (process->start_ns < header->start_ns) {
            header->start_ns = process->start_ns;
            header->start_unix_ns = process->start_unix_ns;
        }
        if (end_of(process) > header->exit_ns)
            header->exit_ns = end_of(process);
        if (process->memory_partial)
            header->flags |= SHM_FLAG_MEMORY_PARTIAL;
        header->folded += process->folded ? process->folded : 1;
    }
    header->unlisted_spans = count_left_open(life);
    header->saved_ns = header->exit_ns;
    memcpy(header->boot_id, segment_own_boot_id(), sizeof(header->boot_id));
}

static bool add_list(struct saved_image *image, const struct shm_past *list)
{
    shm_ref ref;

    return !list ||
           image_add(image, list, sizeof(*list) + list->absorbed_count * sizeof(list->absorbed[0]),
                     &ref);
}

static int write_image(struct group *group, const char *name)
{
    struct draft *draft = group->draft;
    struct shm_header *header = &group->header;
    struct saved_image image = {0};
    shm_ref start;
    bool built = image_add(&image, header, sizeof(*header), &start) &&
                 add_list(&image, draft->list) && past_image_fill(&image, header, &group->layout) &&
                 image_add_string(&image, name, &header->name) &&
                 image_add_string(&image, draft->job_name, &header->job) &&
                 image_add_string(&image, group->segments[0]->process.host, &header->host) &&
                 image_finish(&image, header);
    int status = built ? image_write(&image, draft->fd) : -ENOMEM;

    draft->list = NULL;
    image_free(&image);
    return status;
}

static int write_group(struct group *group, const telem_snapshot *life,
                       const telem_snapshot *earlier)
{
    struct shm_header *header = &group->header;
    /* A name that changed would start new series wherever the past is exported. */
    const char *name = telem_snapshot_process(earlier ? earlier : life, 0)->name;

    *header =
        (struct shm_header){.magic = SHM_MAGIC, .version = SHM_VERSION, .saved = SHM_SAVED_EXITED};
    if (getrandom(&header->generation, sizeof(header->generation), 0) < 0)
        return -errno;
    header->generation |= 1;
    /* Unique, since pasts of many hosts and runs meet in a folder of copies. */
    header->id = earlier ? group->earlier_id : header->generation;
    describe(header, life);
    if (!layout_make(&group->layout, life, earlier))
        return -ENOMEM;

    int status = write_image(group, name);
    return status ? status : store_baselines(group);
}

int draft_add_image(struct draft *draft, struct segment *const *segments, size_t count,
                    struct segment *earlier)
{
    struct group group = {.draft = draft,
                          .segments = segments,
                          .count = count,
                          .earlier_id = earlier ? earlier->id : 0};
    telem_snapshot *life;
    telem_snapshot *earlier_life = NULL;
    int status = take_group(draft, segments, count, NULL, &life);

    if (!status && earlier)
        status = take_group(draft, &earlier, 1, NULL, &earlier_life);
    if (!status)
        status = write_group(&group, life, earlier_life);
    layout_free(&group.layout);
    free(group.window_files.items);
    arena_release(&group.arena);
    telem_snapshot_free(earlier_life);
    telem_snapshot_free(life);
    return status;
}
