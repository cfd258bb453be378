#include "shm/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libtelemetry/plumbing/hash.h"

uint64_t shm_job_hash(const char *job)
{
    if (!job)
        return 0;

    uint64_t hash = hash_string(job);
    return hash ? hash : 1;
}

void shm_file_name(const struct shm_file *file, const char *suffix, char name[SHM_FILE_NAME_BYTES])
{
    (void)snprintf(name, SHM_FILE_NAME_BYTES, "%" PRIu32 "-%016" PRIx64 "-%" PRIx64 "%s", file->pid,
                   file->id, file->job, suffix);
}

bool shm_file_parse(const char *name, const char *suffix, struct shm_file *file)
{
    char expected[SHM_FILE_NAME_BYTES];
    char *end;

    file->pid = (uint32_t)strtoul(name, &end, 10);
    if (*end != '-')
        return false;
    file->id = strtoull(end + 1, &end, 16);
    if (*end != '-')
        return false;
    file->job = strtoull(end + 1, &end, 16);
    if (strcmp(end, suffix) != 0)
        return false;
    shm_file_name(file, suffix, expected);
    return strcmp(name, expected) == 0;
}

void shm_job_file_name(uint64_t job, const char *suffix, char name[SHM_FILE_NAME_BYTES])
{
    (void)snprintf(name, SHM_FILE_NAME_BYTES, "%" PRIx64 "%s", job, suffix);
}

uint64_t shm_job_file_parse(const char *name, const char *suffix)
{
    char expected[SHM_FILE_NAME_BYTES];
    char *end;
    uint64_t job = strtoull(name, &end, 16);

    if (strcmp(end, suffix) != 0)
        return 0;
    shm_job_file_name(job, suffix, expected);
    return strcmp(name, expected) == 0 ? job : 0;
}

uint64_t shm_job_of_accounts(const char *name)
{
    struct shm_file file;

    if (shm_file_parse(name, SHM_FAILED_SUFFIX, &file) ||
        shm_file_parse(name, SHM_RESET_SUFFIX, &file) ||
        shm_file_parse(name, SHM_NESTED_SUFFIX, &file))
        return file.job;
    return shm_job_file_parse(name, SHM_LEDGER_SUFFIX);
}

void shm_default_directory(char path[SHM_FILE_NAME_BYTES])
{
    (void)snprintf(path, SHM_FILE_NAME_BYTES, "/dev/shm/telemetry-%u", (unsigned)geteuid());
}

int shm_directory_open(const char *path, unsigned create_mode)
{
    char default_path[SHM_FILE_NAME_BYTES];
    int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    struct stat status;

    shm_default_directory(default_path);

    bool is_default = !path || strcmp(path, default_path) == 0;

    if (is_default) {
        path = default_path;
        flags |= O_NOFOLLOW;
    }

    int directory = open(path, flags);

    if (directory < 0 && errno == ENOENT && create_mode) {
        bool made = mkdir(path, create_mode) == 0;

        if (!made && errno != EEXIST)
            return -errno;
        directory = open(path, flags);
        /* The umask must not shut out a group that was asked for. */
        if (made && directory >= 0 && fstat(directory, &status) == 0)
            (void)fchmod(directory, create_mode | (status.st_mode & S_ISGID));
    }
    if (directory < 0)
        return -errno;
    if (is_default && (fstat(directory, &status) != 0 || status.st_uid != geteuid() ||
                       (status.st_mode & (S_IWGRP | S_IWOTH)))) {
        close(directory);
        return -EPERM;
    }
    return directory;
}

int shm_directory_each(int directory, bool (*visit)(const char *name, void *context), void *context)
{
    _Alignas(struct dirent64) char entries[1024];
    /* A description of its own, so that a visitor may list the directory too. */
    int listing = openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool more = true;
    ssize_t filled = 0;

    if (listing < 0)
        return -errno;
    while (more && (filled = syscall(SYS_getdents64, listing, entries, sizeof entries)) > 0) {
        for (ssize_t at = 0; more && at < filled;) {
            const char *name = entries + at + offsetof(struct dirent64, d_name);
            unsigned short length;

            memcpy(&length, entries + at + offsetof(struct dirent64, d_reclen), sizeof length);
            if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
                more = visit(name, context);
            at += length;
        }
    }

    int result = filled < 0 ? -errno : 0;

    close(listing);
    return result;
}

int shm_file_lock(int fd)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    struct stat status;

    if (fcntl(fd, F_OFD_SETLK, &lock) != 0)
        return errno == EAGAIN ? -ESTALE : -errno;
    return fstat(fd, &status) == 0 && status.st_nlink == 0 ? -ESTALE : 0;
}

int shm_file_is_live(int fd)
{
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};

    return fcntl(fd, F_OFD_GETLK, &lock) == 0 ? lock.l_type != F_UNLCK : -errno;
}

bool shm_entry_is_live(int directory, const char *name)
{
    int fd = openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

    if (fd < 0)
        return errno != ENOENT;

    bool live = shm_file_is_live(fd) != 0;

    close(fd);
    return live;
}

bool shm_job_is_held(int directory, uint64_t job)
{
    char name[SHM_FILE_NAME_BYTES];

    shm_job_file_name(job, SHM_HOLD_SUFFIX, name);

    int fd = openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool held = fd >= 0 && shm_file_is_live(fd) == 1;

    if (fd >= 0)
        close(fd);
    return held;
}

bool shm_file_exists(int directory, const struct shm_file *file, const char *suffix)
{
    char name[SHM_FILE_NAME_BYTES];
    struct stat status;

    shm_file_name(file, suffix, name);
    return fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0 || errno != ENOENT;
}

static int open_folder(int directory, const char *name)
{
    int fd = openat(directory, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    return fd < 0 ? -errno : fd;
}

int shm_name_open(int directory, uint64_t name)
{
    char folder[SHM_FILE_NAME_BYTES];

    shm_job_file_name(name, SHM_NAME_SUFFIX, folder);
    return open_folder(directory, folder);
}

static bool remove_entry(const char *name, void *folder)
{
    (void)unlinkat(*(int *)folder, name, 0);
    return true;
}

void shm_folder_remove(int directory, const char *name)
{
    int folder = open_folder(directory, name);

    if (folder < 0)
        return;
    (void)shm_directory_each(folder, remove_entry, &folder);
    close(folder);
    (void)unlinkat(directory, name, AT_REMOVEDIR);
}

bool shm_segment_is_awaited(int directory, uint64_t id)
{
    struct flock probe = {.l_type = F_WRLCK, .l_start = shm_awaiting_byte(id), .l_len = 1};

    return fcntl(directory, F_OFD_GETLK, &probe) == 0 && probe.l_type != F_UNLCK;
}

int shm_segment_remove(int directory, const struct shm_file *file)
{
    char name[SHM_FILE_NAME_BYTES];
    char unseen[SHM_FILE_NAME_BYTES];

    shm_file_name(file, SHM_SEGMENT_SUFFIX, name);
    shm_file_name(file, SHM_UNSEEN_SUFFIX, unseen);

    bool is_awaited = !file->job && shm_segment_is_awaited(directory, file->id);

    if (is_awaited && renameat(directory, name, directory, unseen) == 0)
        return 0;
    return unlinkat(directory, name, 0) == 0 ? 0 : -errno;
}

int shm_file_remove(int directory, const struct shm_file *file)
{
    char name[SHM_FILE_NAME_BYTES];
    /* The segment goes first: without its baselines, it would report old windows again. */
    int result = shm_segment_remove(directory, file);

    if (result != 0 && result != -ENOENT)
        return result;
    shm_file_name(file, SHM_WINDOWS_SUFFIX, name);
    shm_folder_remove(directory, name);
    return result;
}
