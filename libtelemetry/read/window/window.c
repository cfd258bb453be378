/*
 * A window of a segment is one file, in a folder beside the segment, that holds its baseline. With
 * no file the window has never been reset, and starts at zero.
 *
 * A snapshot opens the file, loads the baseline and closes it, and never waits. A resetter makes
 * the file if need be, and keeps it locked from before the load until it has staged and committed
 * the new baseline; baseline.h says why that survives a kill. The rest of this file copes with two
 * troubles: a segment that is removed along with its folder (pins), and more windows than there are
 * descriptors (a mapping holds the lock).
 */
#include "window.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../base/error.h"
#include "lock.h"
#include "shm/directory.h"

#define OPEN_FLAGS (O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

enum {
    LONGEST_FILE_NAME = 200,
    MOST_PINS = 8,
    SPARE_QUARTERS = 3,
};

/*
 * A process that exits takes its baselines along. A reader that has seen one keeps its file open,
 * so that the last window still starts at the last reset, whoever made it.
 */
struct pin {
    uint64_t window; /* the hash of its file's name */
    ino_t inode;
    int fd; /* -1 if descriptors were scarce */
};

static struct pin *find_pin(const struct segment *segment, const char *name)
{
    struct pin *pins = segment->pins.items;

    for (size_t i = 0; i < segment->pins.count; i++) {
        if (pins[i].window == shm_job_hash(name))
            return &pins[i];
    }
    return NULL;
}

/* Takes `fd` over. */
static struct pin *set_pin(struct segment *segment, const char *name, ino_t inode, int fd)
{
    struct pin *pin = find_pin(segment, name);

    if (!pin && segment->pins.count == MOST_PINS)
        pin = (struct pin *)segment->pins.items + MOST_PINS - 1;
    if (pin && pin->fd >= 0)
        close(pin->fd);
    if (!pin)
        pin = list_extend(&segment->pins, 1, sizeof(*pin));
    if (fd >= 0 && (!pin || !descriptor_is_spare(fd, SPARE_QUARTERS))) {
        close(fd);
        fd = -1;
    }
    if (pin)
        *pin = (struct pin){shm_job_hash(name), inode, fd};
    return pin;
}

void window_release_pins(struct segment *segment)
{
    const struct pin *pins = segment->pins.items;

    for (size_t i = 0; i < segment->pins.count; i++) {
        if (pins[i].fd >= 0)
            close(pins[i].fd);
    }
    free(segment->pins.items);
}

/* Bytes other than letters, digits, '-' and '_' become %XX. A long name ends with its hash. */
void window_file_name(const char *name, char file[WINDOW_FILE_NAME_BYTES])
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";
    char *end = file;
    const char *rest = name;

    for (; *rest && end - file < LONGEST_FILE_NAME; rest++) {
        if (strchr(plain, *rest))
            *end++ = *rest;
        else
            end += sprintf(end, "%%%02X", (unsigned char)*rest);
    }
    *end = '\0';
    if (*rest)
        sprintf(end, ".%016" PRIx64, shm_job_hash(name));
}

/* Whoever may read the segment may read its baselines; whoever may write its directory, reset. */
static int create_file(const char *folder, const char *name, const struct stat *segment_file)
{
    char parent[PATH_MAX];
    struct stat like;

    if (snprintf(parent, sizeof(parent), "%s", folder) >= PATH_MAX)
        return -ENAMETOOLONG;
    if (stat(dirname(parent), &like))
        return -errno;

    mode_t readers = segment_file->st_mode & (S_IRUSR | S_IRGRP);
    mode_t writers = S_IWUSR | (readers >> 1 & like.st_mode);
    bool made = mkdir(folder, S_IRWXU) == 0;
    if (!made && errno != EEXIST)
        return -errno;

    int directory = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (directory < 0)
        return -errno;
    like = *segment_file;
    like.st_mode = readers | writers | readers >> 2;
    if (made)
        baseline_share(directory, &like);
    like.st_mode = readers | writers;

    int status = baseline_create(directory, name, &like);
    close(directory);
    return status;
}

int window_store(const char *folder, const char *file, const struct stat *segment_file,
                 uint64_t sequence, const struct totals *baseline)
{
    struct baseline_header header = {.sequence = sequence - 1};
    char path[PATH_MAX + WINDOW_FILE_NAME_BYTES];
    int status = create_file(folder, file, segment_file);

    if (status)
        return status;
    snprintf(path, sizeof(path), "%s/%s", folder, file);

    int fd = open(path, O_WRONLY | O_NOFOLLOW | OPEN_FLAGS);
    if (fd < 0)
        return -errno;
    status = baseline_stage(fd, &header, &baseline->words);
    if (!status)
        status = baseline_commit(fd, &header);
    close(fd);
    return status;
}

static int access_for(enum window_use use)
{
    return use == WINDOW_READ ? O_RDONLY : O_RDWR;
}

/* These return a descriptor or -errno; -ENOENT if a window that is only read has no file. */

static int open_by_path(const struct segment *segment, const char *path,
                        const struct window_request *request, bool may_create)
{
    int fd = open(path, access_for(request->use) | O_NOFOLLOW | OPEN_FLAGS);

    if (fd >= 0 || errno != ENOENT || !may_create)
        return fd >= 0 ? fd : -errno;

    int status = create_file(segment->windows, request->file, &segment->file);
    if (status)
        return status;
    fd = open(path, access_for(request->use) | O_NOFOLLOW | OPEN_FLAGS);
    return fd >= 0 ? fd : -errno;
}

static int open_pinned(const struct pin *pin, enum window_use use)
{
    char path[64];

    if (pin->fd < 0)
        return -ESTALE;
    snprintf(path, sizeof(path), "/proc/self/fd/%d", pin->fd);

    int fd = open(path, access_for(use) | OPEN_FLAGS);
    if (fd >= 0)
        return fd;
    return errno == ENOENT ? -ESTALE : -errno;
}

/* Then its window lives on in the past, whose resets would report it again. */
static bool may_have_been_folded(const struct segment *segment)
{
    const char *path = segment->process.path;
    char name[SHM_FILE_NAME_BYTES];
    char past[PATH_MAX + SHM_FILE_NAME_BYTES];

    if (!segment->job || segment->process.state == TELEM_STATE_RUNNING)
        return false;
    shm_job_file_name(segment->job, SHM_PAST_SUFFIX, name);
    snprintf(past, sizeof(past), "%.*s%s", (int)segment_folder_length(segment), path, name);
    return access(past, F_OK) == 0;
}

/* A file at the path is not to be trusted: a resetter may have made it after the removal. */
static int open_removed(struct segment *segment, const char *path,
                        const struct window_request *request)
{
    const struct pin *pin = find_pin(segment, request->file);
    bool is_read = request->use == WINDOW_READ;
    bool may_be_folded = may_have_been_folded(segment);

    if (pin && (is_read || !may_be_folded))
        return open_pinned(pin, request->use);

    struct segment_end end = segment_read_end(segment);
    if (may_be_folded || end.flags & SHM_FLAG_WAS_RESET)
        return -ESTALE;
    /*
     * One that removed itself and had no baselines leaves alone those that are made afterwards, as
     * does whoever unlinks a live one. Any other has been pruned, with whatever baselines it had.
     */
    bool removed_itself = end.has_exited && !segment->job;
    bool lives = !end.has_exited && segment->process.state == TELEM_STATE_RUNNING;
    if (!is_read && !removed_itself && !lives)
        return -ESTALE;

    int fd = open_by_path(segment, path, request, !is_read);
    return fd == -ENOENT && !is_read ? -ESTALE : fd;
}

static int open_file(struct segment *segment, const char *path,
                     const struct window_request *request)
{
    const struct pin *pin = find_pin(segment, request->file);
    int fd =
        open_by_path(segment, path, request, request->use != WINDOW_READ && !segment->unlinked);
    struct stat file;

    if (fd >= 0 && (fstat(fd, &file) || !S_ISREG(file.st_mode))) {
        close(fd);
        return -EBADMSG;
    }
    if (fd >= 0 && pin && pin->fd >= 0 && pin->inode == file.st_ino)
        return fd;
    /* Segments are removed before their baselines: if this one is still there, so were they. */
    if (!segment_has_its_name(segment)) {
        if (fd >= 0)
            close(fd);
        return open_removed(segment, path, request);
    }
    if (fd >= 0 && !segment->is_fleeting)
        set_pin(segment, request->file, file.st_ino,
                open_pinned(&(struct pin){.fd = fd}, WINDOW_READ));
    return fd;
}

/* A mapping holds the lock as well as a descriptor does, and there can be thousands of them. */
static void trade_descriptor(struct window *window)
{
    void *mapping = mmap(NULL, 1, PROT_NONE, MAP_SHARED, window->fd, 0);

    if (mapping == MAP_FAILED)
        return;
    madvise(mapping, 1, MADV_DONTFORK);
    close(window->fd);
    window->fd = -1;
    window->mapping = mapping;
}

const char *window_way_out(int status, enum window_use use)
{
    if (status == -ENOSPC)
        return "; half of the file system's reserve is left to the program, so enlarge it (docker "
               "run --shm-size) or run 'telem gc'";
    return use != WINDOW_READ && (status == -EACCES || status == -EROFS)
               ? "; a reset needs to write there, a snapshot does not"
               : "";
}

static int explain(int status, const struct window *window, const struct segment *segment,
                   const char *name, enum window_use use, telem_error *error)
{
    const telem_process *process = &segment->process;

    if (status == -EBADMSG)
        return FAIL(
            error, status,
            "the baseline of window '%.200s' is damaged: %s; `telem reset` starts it afresh", name,
            window->path);
    if (status == -ESTALE)
        return FAIL(error, status,
                    "%.200s (pid %u) has been removed or folded, and window '%.200s' with it; "
                    "refresh the reader",
                    process->name, process->pid, name);
    if (status == -ETIMEDOUT)
        return FAIL(error, status,
                    "window '%.200s' of %.200s (pid %u) has been locked by another resetter for %d "
                    "s; end that one, or use another window",
                    name, process->name, process->pid, LOCK_SECONDS);
    errno = -status;
    return FAIL(error, status, "cannot %s window '%.200s' in %s: %m%s",
                use == WINDOW_READ ? "read" : "reset", name, window->path,
                window_way_out(status, use));
}

static int load(struct window *window, int fd, enum window_use use, struct totals *baseline)
{
    int status = baseline_load(fd, &window->header, &baseline->words);

    if (!status && !totals_parse(baseline))
        status = -EBADMSG;
    if (status != -EBADMSG || use != WINDOW_DISCARD)
        return status;
    window->header = (struct baseline_header){0};
    baseline->words.count = 0;
    totals_parse(baseline);
    return 0;
}

int window_open(struct window *window, struct segment *segment,
                const struct window_request *request, struct arena *arena, struct totals *baseline,
                telem_error *error)
{
    enum window_use use = request->use;

    if (!segment->windows)
        return use == WINDOW_READ
                   ? 0
                   : FAIL(error, -EROFS, "%s is a saved copy, which has no window to reset",
                          segment->process.path);

    char *path = arena_alloc(arena, strlen(segment->windows) + 1 + strlen(request->file) + 1, 1);
    if (!path)
        return fail_memory(error);
    sprintf(path, "%s/%s", segment->windows, request->file);
    window->path = path;

    int fd = open_file(segment, path, request);
    int status = fd < 0 ? fd : 0;

    if (!status && use != WINDOW_READ)
        status = lock_acquire(fd);
    if (status == -ENOENT && use == WINDOW_READ)
        return 0;
    window->locked = !status && use != WINDOW_READ;
    window->fd = fd;
    if (!status)
        status = load(window, fd, use, baseline);
    if (!window->locked && fd >= 0)
        close(fd);
    if (window->locked && !descriptor_is_spare(fd, SPARE_QUARTERS))
        trade_descriptor(window);
    return status ? explain(status, window, segment, request->name, use, error) : 0;
}

/* Stages `words` or, with NULL, commits. */
static int write_window(struct window *window, const struct list *words, telem_error *error)
{
    int fd = window->mapping ? open(window->path, O_WRONLY | O_NOFOLLOW | OPEN_FLAGS) : window->fd;
    int status = fd < 0  ? -errno
                 : words ? baseline_stage(fd, &window->header, words)
                         : baseline_commit(fd, &window->header);

    if (window->mapping && fd >= 0)
        close(fd);
    /* With no file the process has gone, and so has its window. */
    if (!status || status == -ENOENT)
        return 0;
    errno = -status;
    return FAIL(error, status, "cannot write %s: %m; the window stays as it was%s", window->path,
                window_way_out(status, WINDOW_RESET));
}

int window_stage(struct window *window, const struct totals *totals, telem_error *error)
{
    return write_window(window, &totals->words, error);
}

int window_commit(struct window *window, telem_error *error)
{
    return write_window(window, NULL, error);
}

void window_close(struct window *window)
{
    if (window->mapping) {
        munmap(window->mapping, 1);
    } else if (window->locked) {
        /* Closing is not enough if a fork has copied the descriptor. */
        lock_release(window->fd);
        close(window->fd);
    }
    *window = (struct window){0};
}
