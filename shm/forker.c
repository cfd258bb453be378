#include "shm/forker.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shm/task.h"

enum { ARGUMENTS_BYTES = 1024 };

static bool examine_program(uint64_t pid, struct stat *program)
{
    char path[SHM_TASK_PATH_BYTES];

    shm_task_path(pid, "exe", path);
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
    struct shm_task child;
    struct shm_task parent;

    if (!shm_task_read(pid, &child) || !child.is_fork || !run_one_program(pid, child.parent) ||
        !shm_task_read(child.parent, &parent))
        return (struct shm_forker){0};
    return (struct shm_forker){child.parent, parent.start_ticks};
}

bool shm_is_spawned_worker(void)
{
    static const char argument[] = "\0--multiprocessing-fork";
    char arguments[ARGUMENTS_BYTES];
    size_t length = shm_task_read_file(SHM_TASK_SELF, "cmdline", arguments, sizeof arguments);

    return memmem(arguments, length, argument, sizeof argument) != NULL;
}

bool shm_pid_lives(uint32_t pid)
{
    return shm_task_read(pid, &(struct shm_task){0});
}

bool shm_forker_lives(struct shm_forker forker)
{
    struct shm_task task;

    return forker.pid && shm_task_read(forker.pid, &task) && task.start_ticks == forker.start_ticks;
}

bool shm_forker_may_fork(struct shm_forker forker)
{
    struct shm_task task = {.parent = (uint64_t)getpid()};

    if (!shm_forker_lives(forker))
        return false;
    for (int step = 0; step < SHM_MOST_ANCESTORS; step++) {
        if (task.parent == forker.pid)
            return false;
        if (!shm_task_read(task.parent, &task))
            break;
    }
    return true;
}
