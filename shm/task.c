#include "shm/task.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The fields of /proc/PID/stat, numbered as in proc(5). */
enum { NAME = 2, STATE = 3, PARENT = 4, FLAGS = 9, START_TIME = 22 };
enum { LINE_BYTES = 1024 };

#define PF_FORKNOEXEC 0x40

void shm_task_path(uint64_t pid, const char *file, char path[SHM_TASK_PATH_BYTES])
{
    if (pid == SHM_TASK_SELF)
        (void)snprintf(path, SHM_TASK_PATH_BYTES, "/proc/self/%s", file);
    else
        (void)snprintf(path, SHM_TASK_PATH_BYTES, "/proc/%" PRIu64 "/%s", pid, file);
}

size_t shm_task_read_file(uint64_t pid, const char *file, char *bytes, size_t most)
{
    char path[SHM_TASK_PATH_BYTES];

    shm_task_path(pid, file, path);

    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return 0;

    ssize_t count = read(fd, bytes, most);

    close(fd);
    return count > 0 ? (size_t)count : 0;
}

static const char *field_of(const char *name_end, int wanted)
{
    const char *at = name_end;

    for (int number = NAME; at && number < wanted; number++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

bool shm_task_read(uint64_t pid, struct shm_task *task)
{
    char line[LINE_BYTES] = {0};

    (void)shm_task_read_file(pid, "stat", line, sizeof line - 1);

    /* The name is in brackets, and may hold spaces and brackets itself. */
    const char *bracket = strchr(line, '(');
    const char *name_end = strrchr(line, ')');

    if (!bracket || !name_end)
        return false;
    (void)snprintf(task->name, sizeof task->name, "%.*s", (int)(name_end - bracket - 1),
                   bracket + 1);
    task->parent = strtoull(field_of(name_end, PARENT), NULL, 10);
    task->start_ticks = strtoull(field_of(name_end, START_TIME), NULL, 10);
    task->is_fork = strtoul(field_of(name_end, FLAGS), NULL, 10) & PF_FORKNOEXEC;
    return *field_of(name_end, STATE) != 'Z';
}
