#include "directory.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../base/error.h"
#include "shm/ledger.h"

char *directory_resolve(const char *directory)
{
    char default_path[SHM_FILE_NAME_BYTES];
    char *path;

    shm_default_directory(default_path);
    if (!directory)
        directory = secure_getenv("TELEM_DIR");
    if (!directory || !*directory)
        directory = default_path;

    char *current = *directory == '/' ? NULL : getcwd(NULL, 0);
    int length = asprintf(&path, "%s%s%s", current ? current : "", current ? "/" : "", directory);
    free(current);
    if (length < 0)
        return NULL;
    while (length > 1 && path[length - 1] == '/')
        path[--length] = '\0';
    return path;
}

int directory_open(const char *path, unsigned create_mode, telem_error *error)
{
    int fd = shm_directory_open(path, create_mode);

    if (fd == -EPERM)
        return FAIL(error, fd,
                    "%s is someone else's, or others may write to it; remove it, or set TELEM_DIR",
                    path);
    errno = -fd;
    return fd >= 0 ? fd
                   : FAIL(error, fd, "cannot open the directory %s: %m; set TELEM_DIR to another",
                          path);
}

void directory_job_path(const char *directory, uint64_t job, const char *suffix,
                        char path[DIRECTORY_PATH_BYTES])
{
    char name[SHM_FILE_NAME_BYTES];

    shm_job_file_name(job, suffix, name);
    snprintf(path, DIRECTORY_PATH_BYTES, "%s/%s", directory, name);
}

bool directory_read_held_name(int directory, uint64_t job, char name[TELEM_MAX_STRING + 1])
{
    char hold[SHM_FILE_NAME_BYTES];

    shm_job_file_name(job, SHM_HOLD_SUFFIX, hold);

    int fd = openat(directory, hold, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;

    ssize_t length = read(fd, name, TELEM_MAX_STRING);
    close(fd);
    name[length > 0 ? length : 0] = '\0';
    return shm_job_hash(name) == job;
}

int directory_link_job(int directory, uint64_t inner, uint64_t outer)
{
    char name[SHM_FILE_NAME_BYTES];

    shm_file_name(&(struct shm_file){0, inner, outer}, SHM_NESTED_SUFFIX, name);
    return mknodat(directory, name, S_IFREG | S_IRUSR, 0) && errno != EEXIST ? -errno : 0;
}

/* For a pass over the directory that concerns one job. */
struct job_files {
    int directory;
    uint64_t job;
    uint64_t outer; /* once find_outer() has found one */
};

static bool is_link_to(const char *name, uint64_t inner, struct shm_file *link)
{
    return shm_file_parse(name, SHM_NESTED_SUFFIX, link) && link->id == inner;
}

static bool find_outer(const char *name, void *context)
{
    struct job_files *files = context;
    struct shm_file link;

    if (is_link_to(name, files->job, &link))
        files->outer = link.job;
    return !files->outer;
}

void directory_find_outer_jobs(int directory, uint64_t job, uint64_t *outer_jobs, size_t most)
{
    for (size_t i = 0; i < most && job; i++) {
        struct job_files files = {directory, job, 0};

        shm_directory_each(directory, find_outer, &files);
        outer_jobs[i] = files.outer;
        job = files.outer;
    }
}

static bool link_inner_to_outer(const char *name, void *context)
{
    const struct job_files *files = context;
    struct shm_file link;

    if (shm_file_parse(name, SHM_NESTED_SUFFIX, &link) && link.job == files->job)
        directory_link_job(files->directory, link.id, files->outer);
    return true;
}

static bool hand_on(const char *name, void *context)
{
    struct job_files *files = context;
    struct shm_file link;

    if (is_link_to(name, files->job, &link)) {
        files->outer = link.job;
        shm_directory_each(files->directory, link_inner_to_outer, files);
    }
    return true;
}

bool directory_hand_on_inner_jobs(int directory, uint64_t job)
{
    struct job_files files = {directory, job, 0};

    shm_directory_each(directory, hand_on, &files);
    return files.outer != 0;
}

static bool remove_link(const char *name, void *context)
{
    const struct job_files *files = context;
    struct shm_file link;

    if (is_link_to(name, files->job, &link))
        unlinkat(files->directory, name, 0);
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): each step has removed a link. */
static bool remove_file(const char *name, void *context)
{
    const struct job_files *files = context;
    struct shm_file file;

    if (shm_file_parse(name, SHM_SEGMENT_SUFFIX, &file) ||
        shm_file_parse(name, SHM_WINDOWS_SUFFIX, &file)) {
        if (file.job == files->job)
            shm_file_remove(files->directory, &file);
    } else if (shm_file_parse(name, SHM_NESTED_SUFFIX, &file)) {
        if (file.job == files->job && unlinkat(files->directory, name, 0) == 0)
            directory_remove_if_released(files->directory, file.id);
    } else if (shm_file_parse(name, SHM_NEW_SUFFIX, &file) ||
               shm_file_parse(name, SHM_FAILED_SUFFIX, &file) ||
               shm_file_parse(name, SHM_RESET_SUFFIX, &file)) {
        if (file.job == files->job)
            unlinkat(files->directory, name, 0);
    }
    return true;
}

void directory_remove_job(int directory, uint64_t job)
{
    struct job_files files = {directory, job, 0};
    char name[SHM_FILE_NAME_BYTES];

    /* The links first, so that readers of an outer job do not miss what goes next. */
    shm_directory_each(directory, remove_link, &files);
    shm_job_file_name(job, SHM_PAST_SUFFIX, name);
    unlinkat(directory, name, 0);
    shm_directory_each(directory, remove_file, &files);
    /* The ledger last, so that a reader that comes meanwhile knows that it sees only a part. */
    shm_job_file_name(job, SHM_LEDGER_SUFFIX, name);
    unlinkat(directory, name, 0);
}

void directory_remove_if_released(int directory, uint64_t job)
{
    struct job_files files = {directory, job, 0};
    int fd = shm_ledger_open(directory, job);

    if (fd < 0)
        return;
    if (shm_ledger_read(fd).released && !shm_ledger_is_awaited(fd) &&
        shm_directory_each(directory, find_outer, &files) == 0 && !files.outer)
        directory_remove_job(directory, job);
    close(fd);
}
