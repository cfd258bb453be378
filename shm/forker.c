#include "shm/forker.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The fields of /proc/PID/stat, numbered as in proc(5). */
enum { STATE = 3, PARENT = 4, FLAGS = 9, START_TIME = 22 };
enum { PATH_BYTES = 40, LINE_BYTES = 1024, MOST_ANCESTORS = 64 };

#define PF_FORKNOEXEC 0x40

struct task {
    uint64_t parent;
    uint64_t start_ticks;
    bool is_fork;
};

static const char *field_of(const char *line, int wanted)
{
    /* The second field is the name, in brackets, and may hold spaces and brackets itself. */
    const char *at = strrchr(line, ')');

    for (int number = 2; at && number < wanted; number++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

/* How many bytes were read from the file's start; 0 on any failure. */
static size_t read_start(const char *path, char *bytes, size_t most)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return 0;

    ssize_t count = read(fd, bytes, most);

    close(fd);
    return count > 0 ? (size_t)count : 0;
}

/* False if the process has ended, or /proc does not show it. */
static bool read_task(uint64_t pid, struct task *task)
{
    char path[PATH_BYTES];
    char line[LINE_BYTES] = {0};

    (void)snprintf(path, sizeof path, "/proc/%" PRIu64 "/stat", pid);
    if (!read_start(path, line, sizeof line - 1))
        return false;
    task->parent = strtoull(field_of(line, PARENT), NULL, 10);
    task->start_ticks = strtoull(field_of(line, START_TIME), NULL, 10);
    task->is_fork = strtoul(field_of(line, FLAGS), NULL, 10) & PF_FORKNOEXEC;
    return *field_of(line, STATE) != 'Z';
}

static bool examine_program(uint64_t pid, struct stat *program)
{
    char path[PATH_BYTES];

    (void)snprintf(path, sizeof path, "/proc/%" PRIu64 "/exe", pid);
    return stat(path, program) == 0;
}

/* A daemon is a fork too, but its parent is whoever has adopted it. */
static bool run_one_program(uint64_t pid, uint64_t other_pid)
{
    struct stat program;
    struct stat other;

    return examine_program(pid, &program) && examine_program(other_pid, &other) &&
           program.st_dev == other.st_dev && program.st_ino == other.st_ino;
}

struct shm_forker shm_forker_of(uint32_t pid)
{
    struct task child;
    struct task parent;

    if (!read_task(pid, &child) || !child.is_fork || !run_one_program(pid, child.parent) ||
        !read_task(child.parent, &parent))
        return (struct shm_forker){0};
    return (struct shm_forker){child.parent, parent.start_ticks};
}

bool shm_is_spawned_worker(void)
{
    static const char argument[] = "\0--multiprocessing-fork";
    char arguments[LINE_BYTES];
    size_t length = read_start("/proc/self/cmdline", arguments, sizeof arguments);

    return memmem(arguments, length, argument, sizeof argument) != NULL;
}

bool shm_pid_lives(uint32_t pid)
{
    return read_task(pid, &(struct task){0});
}

bool shm_forker_lives(struct shm_forker forker)
{
    struct task task;

    return forker.pid && read_task(forker.pid, &task) && task.start_ticks == forker.start_ticks;
}

bool shm_forker_may_fork(struct shm_forker forker)
{
    struct task task = {.parent = (uint64_t)getpid()};

    if (!shm_forker_lives(forker))
        return false;
    for (int step = 0; step < MOST_ANCESTORS; step++) {
        if (task.parent == forker.pid)
            return false;
        if (!read_task(task.parent, &task))
            break;
    }
    return true;
}
