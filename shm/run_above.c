#include "shm/run_above.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "shm/directory.h"
#include "shm/task.h"

#define RUN_PREFIX "run-"
#define JOB_VARIABLE "TELEM_JOB="

enum { PIECE_BYTES = 1024 };

bool shm_job_is_of_run(const char *job)
{
    return job && strncmp(job, RUN_PREFIX, strlen(RUN_PREFIX)) == 0;
}

/* Whether the environment in `fd` has TELEM_JOB, with a value that is no run's. */
static bool names_another_job(int fd)
{
    static const char of_run[] = JOB_VARIABLE RUN_PREFIX;
    char piece[PIECE_BYTES];
    size_t matched = 0; /* of the present variable's first bytes */
    bool may_match = true;
    ssize_t count;

    while ((count = read(fd, piece, sizeof piece)) > 0) {
        for (ssize_t i = 0; i < count; i++) {
            if (may_match && piece[i] == of_run[matched]) {
                matched++;
            } else if (matched >= strlen(JOB_VARIABLE)) {
                return true;
            } else {
                matched = 0;
                may_match = piece[i] == '\0';
            }
            if (matched == strlen(of_run))
                return false;
        }
    }
    return false;
}

static bool was_started_outside(uint64_t pid)
{
    char path[SHM_TASK_PATH_BYTES];

    shm_task_path(pid, "environ", path);

    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return false;

    bool is_outside = names_another_job(fd);

    close(fd);
    return is_outside;
}

static bool has_left(uint64_t run_pid)
{
    struct shm_task task = {.parent = SHM_TASK_SELF};

    for (int step = 0; step < SHM_MOST_ANCESTORS && task.parent != run_pid; step++) {
        if (was_started_outside(task.parent))
            return true;
        if (!shm_task_read(task.parent, &task))
            break;
    }
    return false;
}

struct search {
    int descriptors; /* the folder of those that the ancestor has open */
    int directory;
    uint64_t job;
};

static bool find_hold(const char *descriptor, void *context)
{
    struct search *search = context;
    char path[PATH_MAX] = {0};

    if (readlinkat(search->descriptors, descriptor, path, sizeof path - 1) < 0)
        return true;

    char *slash = strrchr(path, '/');

    search->job = slash ? shm_job_file_parse(slash + 1, SHM_HOLD_SUFFIX) : 0;
    if (!search->job)
        return true;
    slash[1] = '\0';

    int directory = shm_directory_open(path, 0);

    /* In another mount namespace the path may lead elsewhere. */
    if (directory >= 0 && shm_job_is_held(directory, search->job))
        search->directory = directory;
    else if (directory >= 0)
        close(directory);
    return false;
}

static int open_directory_of(uint64_t pid, uint64_t *job)
{
    char path[SHM_TASK_PATH_BYTES];
    struct search search = {.directory = -ESRCH};

    shm_task_path(pid, "fd", path);
    search.descriptors = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (search.descriptors < 0)
        return -ESRCH;
    (void)shm_directory_each(search.descriptors, find_hold, &search);
    close(search.descriptors);
    *job = search.job;
    return search.directory;
}

int shm_run_above_open(uint64_t *job)
{
    const char *named = getenv("TELEM_JOB");
    struct shm_task task;

    /* A setuid program takes no directory from whoever has started it. */
    if (getauxval(AT_SECURE) || (named && !shm_job_is_of_run(named)))
        return -ESRCH;
    if (!shm_task_read(SHM_TASK_SELF, &task))
        return -ESRCH;
    for (int step = 0; step < SHM_MOST_ANCESTORS && task.parent; step++) {
        uint64_t pid = task.parent;

        if (!shm_task_read(pid, &task))
            break;
        if (strcmp(task.name, "telem") != 0)
            continue;
        if (has_left(pid))
            break;

        int directory = open_directory_of(pid, job);

        if (directory >= 0)
            return directory;
    }
    return -ESRCH;
}
