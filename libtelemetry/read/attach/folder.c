/*
 * Nothing here needs locks or notifications. A file is looked at by opening it, for only that makes
 * NFS ask its server, and a known one is not taken for gone because a listing has missed it.
 */
#include "folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "../base/clock.h"
#include "../base/error.h"
#include "segment_open.h"
#include "spool.h"

enum { MOST_TRIES = 4, ZFS_MAGIC = 0x2fc12fc1 };

/* An item of `copies.files`. It keeps its number, also once the file has gone. */
struct copy_file {
    char name[NAME_MAX + 1];
    struct stat loaded; /* as it was when its images were opened */
    bool has_changed;
    bool is_replaced; /* the images that it had before this renewal are to go */
};

static struct copy_file *file_at(const struct copies *copies, size_t number)
{
    return (struct copy_file *)copies->files.items + number;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(left, right);
}

static bool has_suffix(const char *name, const char *suffix)
{
    const char *dot = strrchr(name, '.');

    return dot && strcmp(dot, suffix) == 0;
}

/* Ours, and those of the programs that carry copies. */
static bool is_named_like_a_draft(const char *name)
{
    return *name == '.' || has_suffix(name, ".part") || has_suffix(name, ".partial") ||
           has_suffix(name, ".tmp");
}

static int list_files(struct copies *copies, DIR *folder, telem_error *error)
{
    size_t count = copies->files.count;
    struct copy_file *known = calloc(count + 1, sizeof(*known));
    const struct dirent *entry;
    int status = 0;

    if (!known)
        return fail_memory(error);
    for (size_t i = 0; i < count; i++)
        known[i] = *file_at(copies, i);
    qsort(known, count, sizeof(*known), compare_names);
    for (errno = 0; !status && (entry = readdir(folder)); errno = 0) {
        struct copy_file added = {0};

        if (is_named_like_a_draft(entry->d_name) ||
            bsearch(entry->d_name, known, count, sizeof(*known), compare_names))
            continue;
        snprintf(added.name, sizeof(added.name), "%s", entry->d_name);
        if (!list_append(&copies->files, &added, sizeof(added)))
            status = fail_memory(error);
    }
    if (!status && errno)
        status = fail_system(error, "list", copies->folder);
    free(known);
    return status;
}

static bool is_named_like_a_copy(const char *name)
{
    return has_suffix(name, SHM_SEGMENT_SUFFIX);
}

static bool begins_like_a_copy(int fd)
{
    uint64_t magic;

    return pread(fd, &magic, sizeof(magic), 0) == sizeof(magic) && magic == SHM_MAGIC;
}

/* A descriptor, or -errno. -ENOENT also for what is no copy, such as the job's log. */
static int open_copy(int folder, const char *name, struct stat *file)
{
    /* Before the open too, since merely opening a device can have effects. */
    if (fstatat(folder, name, file, 0) == 0 && !S_ISREG(file->st_mode))
        return -ENOENT;

    int fd = openat(folder, name, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return errno == EACCES && !is_named_like_a_copy(name) ? -ENOENT : -errno;

    int status = fstat(fd, file) ? -errno : 0;
    if (!status && !is_named_like_a_copy(name) && !begins_like_a_copy(fd))
        status = -ENOENT;
    if (status)
        close(fd);
    return status ? status : fd;
}

static bool is_unchanged(const struct stat *now, const struct stat *before)
{
    return now->st_ino == before->st_ino && now->st_size == before->st_size &&
           timespec_ns(now->st_mtim) == timespec_ns(before->st_mtim);
}

/* All files' times come first, or one that was read early would seem old beside a late one. */
static void find_changes(struct copies *copies, int folder)
{
    copies->newest_unix_ns = 0;
    for (size_t number = 0; number < copies->files.count; number++) {
        struct copy_file *file = file_at(copies, number);
        struct stat now;
        int fd = open_copy(folder, file->name, &now);

        file->is_replaced = fd == -ENOENT;
        file->has_changed = fd != -ENOENT && (fd < 0 || !is_unchanged(&now, &file->loaded));
        if (fd == -ENOENT)
            file->loaded = (struct stat){0};
        if (fd < 0)
            continue;
        close(fd);
        if (timespec_ns(now.st_mtim) > copies->newest_unix_ns)
            copies->newest_unix_ns = timespec_ns(now.st_mtim);
    }
}

/* Elsewhere, as on NFS, a file's bytes may be gone as soon as another host has replaced it. */
static bool outlives_its_name(int fd)
{
    struct statfs system;

    if (fstatfs(fd, &system))
        return false;
    switch ((uint32_t)system.f_type) {
    case TMPFS_MAGIC:
    case EXT4_SUPER_MAGIC:
    case XFS_SUPER_MAGIC:
    case BTRFS_SUPER_MAGIC:
    case OVERLAYFS_SUPER_MAGIC:
    case ZFS_MAGIC:
        return true;
    default:
        return false;
    }
}

static int open_images(int fd, const char *path, struct list *images, telem_error *error)
{
    struct shm_header header;

    if (pread(fd, &header, sizeof(header), 0) == sizeof(header) && header.magic == SHM_MAGIC &&
        (!header.saved || header.generation))
        return FAIL(error, -EBADMSG,
                    "%s is no saved copy; to read a folder of segments, name it in TELEM_DIR",
                    path);
    return outlives_its_name(fd) ? segment_open_fd(fd, path, images, error)
                                 : spool_open(fd, path, images, error);
}

/* Appends the file's images to the reader's segments: all of them, or none. */
static int load(telem_reader *reader, int folder, size_t number, telem_error *error)
{
    struct copy_file *file = file_at(&reader->copies, number);
    size_t first = reader->segments.count;
    char path[PATH_MAX + NAME_MAX + 2];
    struct stat now;
    int fd = open_copy(folder, file->name, &now);

    snprintf(path, sizeof(path), "%s/%s", reader->copies.folder, file->name);
    if (fd < 0) {
        errno = -fd;
        return fail_system(error, "open", path);
    }

    int status = open_images(fd, path, &reader->segments, error);
    close(fd);
    for (; status && reader->segments.count > first; reader->segments.count--)
        segment_close(reader_segment(reader, reader->segments.count - 1));
    for (size_t i = first; i < reader->segments.count; i++) {
        struct segment *image = reader_segment(reader, i);

        image->saved_as.file_number = number;
        image->saved_as.written_unix_ns = timespec_ns(now.st_mtim);
        segment_forget_pages(image);
    }
    /* After a failure the old images stay, unless their very bytes have been overwritten. */
    file->is_replaced = !status || now.st_ino == file->loaded.st_ino;
    if (file->is_replaced)
        file->loaded = status ? (struct stat){0} : now;
    return status;
}

static int load_changed(telem_reader *reader, int folder, telem_error *error)
{
    struct copies *copies = &reader->copies;

    copies->damaged_count = 0;
    for (size_t number = 0; number < copies->files.count; number++) {
        telem_error failure;
        int status = file_at(copies, number)->has_changed ? -ESTALE : 0;

        for (int tries = 0; status == -ESTALE && tries < MOST_TRIES; tries++)
            status = load(reader, folder, number, &failure);
        if (is_shortage(status))
            return FAIL(error, status, "%s", failure.message);
        if (status) {
            reader_remark(reader, failure.message, true);
            copies->damaged_count++;
        }
    }
    return 0;
}

/* Of the first `old_count` segments. */
static void close_replaced(telem_reader *reader, size_t old_count)
{
    for (size_t i = 0; i < old_count; i++) {
        struct segment *image = reader_segment(reader, i);

        image->superseded = file_at(&reader->copies, image->saved_as.file_number)->is_replaced;
    }
    reader_close_superseded(reader);
}

int folder_renew(telem_reader *reader, telem_error *error)
{
    struct copies *copies = &reader->copies;
    size_t old_count = reader->segments.count;
    DIR *folder = opendir(copies->folder);

    /* The job may have yet to make it. */
    if (!folder && errno == ENOENT && !copies->files.count)
        return 0;
    if (!folder)
        return fail_system(error, "open", copies->folder);

    int status = list_files(copies, folder, error);
    if (!status) {
        find_changes(copies, dirfd(folder));
        status = load_changed(reader, dirfd(folder), error);
        close_replaced(reader, old_count);
    }
    closedir(folder);
    return status;
}

int folder_fail_if_empty(const telem_reader *reader, telem_error *error)
{
    const struct copies *copies = &reader->copies;

    if (reader->segments.count)
        return 0;
    if (copies->damaged_count && reader->remarks.count)
        return FAIL(error, -EBADMSG, "%s", telem_reader_remark(reader, 0)->message);
    if (copies->dropped_processes)
        return 0;
    if (access(copies->folder, F_OK))
        return fail_system(error, "open", copies->folder);
    return FAIL(error, -ESRCH,
                "%s has no saved copy of a process; 'telem run --save %s/' writes them",
                copies->folder, copies->folder);
}

bool folder_is_empty(const char *path)
{
    DIR *folder = opendir(path);
    bool is_empty = folder != NULL;

    for (const struct dirent *entry; is_empty && (entry = readdir(folder));)
        is_empty = is_named_like_a_draft(entry->d_name);
    if (folder)
        closedir(folder);
    return is_empty;
}
