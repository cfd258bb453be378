#include "segment_open.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "../base/error.h"
#include "../decode/catalog.h"
#include "../window/window.h"
#include "libtelemetry/plumbing/hash.h"
#include "segment_state.h"
#include "shm/directory.h"
#include "shm/past.h"

struct image {
    const char *path;
    bool map;
    int fd;
    struct stat file;
    uint64_t offset;
    struct shm_header header;
};

static char boot_id[SHM_BOOT_ID_BYTES];

static void read_boot_id(void)
{
    int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return;
    if (read(fd, boot_id, sizeof(boot_id) - 1) > 0)
        boot_id[strcspn(boot_id, "\n")] = '\0';
    close(fd);
}

const char *segment_own_boot_id(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, read_boot_id);
    return boot_id;
}

static bool is_of_another_boot(const struct shm_header *header)
{
    const char *own = segment_own_boot_id();

    return *own && *header->boot_id && strncmp(own, header->boot_id, strlen(own)) != 0;
}

static int read_image_header(struct image *image, telem_error *error)
{
    const struct shm_header *header = &image->header;
    const char *path = image->path;
    ssize_t got = pread(image->fd, &image->header, sizeof(*header), (off_t)image->offset);

    if (got < 0)
        return fail_system(error, "read", path);
    if (got == 0)
        return FAIL(error, -EBADMSG, "%s is no segment: it is empty", path);
    if ((size_t)got < sizeof(header->magic) || header->magic != SHM_MAGIC)
        return FAIL(error, -EBADMSG,
                    image->offset ? "%s is damaged: something else follows a segment"
                                  : "%s is no segment, nor a copy as 'telem save' and "
                                    "'telem run --save' write",
                    path);
    if ((size_t)got >= offsetof(struct shm_header, pid) &&
        (header->version < SHM_OLDEST_VERSION || header->version > SHM_VERSION))
        return FAIL(error, -EPROTONOSUPPORT,
                    "%s has format version %" PRIu32
                    ", and this reader knows only up to %d; use a newer "
                    "libtelemetry",
                    path, header->version, SHM_VERSION);

    uint64_t size = header->saved ? header->used : header->size;
    if ((size_t)got < sizeof(*header) || size > (uint64_t)image->file.st_size - image->offset)
        return FAIL(error, -EBADMSG, "%s is damaged: it was cut short", path);
    if (header->used < sizeof(*header) || header->used > size || size > SHM_MAX_BYTES + SHM_WORD ||
        header->saved > SHM_SAVED_DEAD || (header->saved ? size % SHM_WORD : image->offset))
        return FAIL(error, -EBADMSG, "%s is damaged: its header is wrong", path);
    return 0;
}

static bool describe_process(struct segment *segment, const struct image *image)
{
    static const telem_state states[] = {[SHM_NOT_SAVED] = TELEM_STATE_RUNNING,
                                         [SHM_SAVED_RUNNING] = TELEM_STATE_RUNNING,
                                         [SHM_SAVED_EXITED] = TELEM_STATE_EXITED,
                                         [SHM_SAVED_DEAD] = TELEM_STATE_DEAD};
    const struct shm_header *header = &image->header;
    struct arena *arena = &segment->catalog->arena;
    struct statfs system;
    char id[sizeof(uint64_t) * 2 + 1];

    snprintf(id, sizeof(id), "%016" PRIx64, header->id);
    segment->id = header->id;
    segment->size = header->saved ? header->used : header->size;
    segment->limit = sizeof(*header) - 1;
    segment->first_used = header->used;
    segment->dropped_processes = header->saved ? header->dropped_processes : 0;
    segment->on_disk = fstatfs(image->fd, &system) == 0 && system.f_type != TMPFS_MAGIC &&
                       system.f_type != RAMFS_MAGIC;
    segment->file = image->file;
    segment->saved = header->saved;
    segment->flags = header->flags;
    segment->exit_ns = header->exit_ns;
    segment->generation = header->saved && header->folded ? header->generation : 0;
    segment->clock_stopped = (header->saved && !segment->generation) || is_of_another_boot(header);
    segment->process = (telem_process){.id = arena_text(arena, id, strlen(id)),
                                       .path = arena_text(arena, image->path, strlen(image->path)),
                                       .pid = header->pid,
                                       .state = states[header->saved],
                                       .window_sequence = TELEM_UNKNOWN,
                                       .start_ns = header->start_ns,
                                       .start_unix_ns = header->start_unix_ns,
                                       .now_ns = header->saved_ns,
                                       .last_record_ns = TELEM_UNKNOWN,
                                       .used_bytes = header->used,
                                       .saved = header->saved && !segment->generation,
                                       .rank = header->rank - 1,
                                       .world_size = shm_world_size(header->world_size),
                                       .folded = header->saved ? header->folded : 0};
    return segment->process.id && segment->process.path;
}

/* As catalog_string(), with no mapping. Returns 0 or -errno. */
static int peek_string(struct segment *segment, int fd, shm_ref ref, const char **text)
{
    struct {
        uint32_t length;
        char bytes[SHM_MAX_STRING];
    } string = {0};

    if (!ref)
        return 0;

    ssize_t got = pread(fd, &string, sizeof(string), (off_t)shm_offset(ref));
    if (shm_offset(ref) < sizeof(struct shm_header) ||
        got < (ssize_t)(sizeof(string.length) + string.length))
        return -EBADMSG;
    *text = arena_text(&segment->catalog->arena, string.bytes, string.length);
    return *text ? 0 : -ENOMEM;
}

static int peek(struct segment *segment, const struct image *image, telem_error *error)
{
    telem_process *process = &segment->process;
    int status = peek_string(segment, image->fd, image->header.name, &process->name);

    if (!status)
        status = peek_string(segment, image->fd, image->header.job, &process->job);
    if (!status)
        status = peek_string(segment, image->fd, image->header.host, &process->host);
    if (status == -EBADMSG)
        return FAIL(error, status, "%s is damaged: its name is wrong", image->path);
    if (!process->name)
        process->name = "";
    if (!segment->saved && segment_examine(segment) == 0) {
        /* It may have exited since its header was read: the first update tells. */
        process->state = image->header.exit_ns ? TELEM_STATE_EXITED : TELEM_STATE_DEAD;
        close(segment->fd);
        segment->fd = -1;
    }
    return status ? fail_memory(error) : 0;
}

static int map_image(struct segment *segment, const struct image *image, telem_error *error)
{
    int status = segment_map(segment, image->fd, image->offset, image->header.used);

    return status ? segment_fail_mapping(segment, status, error) : segment_update(segment, error);
}

static int read_absorbed(struct segment *segment, const struct image *image, telem_error *error)
{
    const size_t list_offset = sizeof(struct shm_header) + sizeof(struct shm_past);
    struct shm_past past;

    if (segment->size < list_offset ||
        pread(image->fd, &past, sizeof(past), sizeof(struct shm_header)) != sizeof(past) ||
        past.absorbed_count > (segment->size - list_offset) / sizeof(struct shm_absorbed))
        return FAIL(error, -EBADMSG, "%s is damaged: its list of members is wrong", image->path);

    size_t bytes = past.absorbed_count * sizeof(struct shm_absorbed);
    if (!list_extend(&segment->absorbed, past.absorbed_count, sizeof(struct shm_absorbed)))
        return fail_memory(error);
    if (pread(image->fd, segment->absorbed.items, bytes, (off_t)list_offset) != (ssize_t)bytes)
        return FAIL(error, -EBADMSG, "%s is damaged: it was cut short", image->path);
    segment->is_first_image = true;
    segment->own_folded = past.own_count;
    return 0;
}

static int read_saved_as(struct segment *segment, const struct image *image, telem_error *error)
{
    const struct shm_header *header = &image->header;
    const char *host = segment->process.host;
    struct saved_as *saved_as = &segment->saved_as;
    uint64_t boot_and_job = hash_bytes(segment->job, header->boot_id, sizeof(header->boot_id));
    uint64_t offset = shm_offset(header->copy);

    saved_as->boot = hash_bytes(0, header->boot_id, sizeof(header->boot_id));
    saved_as->source = hash_part(boot_and_job, host ? host : "") | 1;
    saved_as->start_ns = header->start_ns;
    saved_as->saved_ns = header->saved_ns;
    /* Earlier formats do not say where one copy ends and the next begins. */
    saved_as->copy.id = boot_and_job;
    if (!header->copy)
        return 0;
    if (offset < sizeof(*header) || offset + sizeof(saved_as->copy) > segment->size ||
        pread(image->fd, &saved_as->copy, sizeof(saved_as->copy),
              (off_t)(image->offset + offset)) != sizeof(saved_as->copy))
        return FAIL(error, -EBADMSG, "%s is damaged: its header is wrong", image->path);
    return 0;
}

static bool locate_windows(struct segment *segment)
{
    const char *path = segment->process.path;
    size_t kept = strlen(path);
    char name[SHM_FILE_NAME_BYTES] = ".windows";

    if (segment->generation) {
        kept = segment_folder_length(segment);
        shm_file_name(&(struct shm_file){0, segment->generation, segment->job}, SHM_WINDOWS_SUFFIX,
                      name);
    }

    char *folder = arena_alloc(&segment->catalog->arena, kept + strlen(name) + 1, 1);
    if (folder)
        stpcpy(mempcpy(folder, path, kept), name);
    segment->windows = folder;
    return folder != NULL;
}

static int open_image(struct segment *segment, const struct image *image, telem_error *error)
{
    segment->catalog = catalog_new();
    if (!segment->catalog || !describe_process(segment, image))
        return fail_memory(error);
    if (!segment->saved && (segment->fd = fcntl(image->fd, F_DUPFD_CLOEXEC, 0)) < 0)
        return fail_system(error, "open", image->path);

    int status = image->map ? map_image(segment, image, error) : peek(segment, image, error);
    if (segment->fd >= 0 && !descriptor_is_spare(segment->fd, 1)) {
        close(segment->fd);
        segment->fd = -1;
    }
    segment->job = shm_job_hash(segment->process.job);
    if (!status && (!segment->saved || segment->generation) && !locate_windows(segment))
        status = fail_memory(error);
    if (!status && segment->saved)
        status = read_saved_as(segment, image, error);
    if (!status && segment->generation && !image->offset)
        status = read_absorbed(segment, image, error);
    return status;
}

static int add_image(const struct image *image, struct list *segments, telem_error *error)
{
    struct segment *segment = calloc(1, sizeof(*segment));

    if (!segment)
        return fail_memory(error);
    segment->fd = -1;

    int status = open_image(segment, image, error);
    if (!status && !list_append(segments, (const void *)&segment, sizeof(void *)))
        status = fail_memory(error);
    if (status)
        segment_close(segment);
    return status;
}

/* Of the images from `first` on. Each is written by itself, so a pipe may break between two. */
static bool are_whole_copies(const struct list *segments, size_t first)
{
    uint32_t due = 0;

    for (size_t i = first; i < segments->count; i++) {
        uint32_t after = ((struct segment **)segments->items)[i]->saved_as.copy.images_after;

        if (due && after != due - 1)
            return false;
        due = after;
    }
    return due == 0;
}

static int add_images(struct image *image, struct list *segments, telem_error *error)
{
    size_t first = segments->count;
    int status = fstat(image->fd, &image->file) ? fail_system(error, "examine", image->path) : 0;

    while (!status) {
        status = read_image_header(image, error);
        if (!status)
            status = add_image(image, segments, error);
        image->offset += image->header.used;
        if (!image->map || !image->header.saved || image->offset >= (uint64_t)image->file.st_size)
            break;
    }
    if (!status && image->map && !are_whole_copies(segments, first))
        return FAIL(error, -EBADMSG, "%s is damaged: it was cut short", image->path);
    return status;
}

int segment_open_fd(int fd, const char *path, struct list *segments, telem_error *error)
{
    return add_images(&(struct image){.path = path, .map = true, .fd = fd}, segments, error);
}

int segment_open(const char *path, bool map, struct list *segments, telem_error *error)
{
    struct image image = {.path = path, .map = map};

    /* Before the open too, since merely opening a device can have effects. */
    if (stat(path, &image.file))
        return fail_system(error, "open", path);
    if (!S_ISREG(image.file.st_mode))
        return FAIL(error, -EBADMSG, "%s is no segment: it is not a regular file", path);
    image.fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (image.fd < 0)
        return fail_system(error, "open", path);

    int status = add_images(&image, segments, error);
    close(image.fd);
    return status;
}

void segment_close(struct segment *segment)
{
    window_release_pins(segment);
    catalog_release(segment->catalog);
    free(segment->lanes.items);
    free(segment->absorbed.items);
    segment_unmap(segment);
    if (segment->fd >= 0)
        close(segment->fd);
    free(segment);
}
