/* What /proc says of a process. Calls no malloc. */
#ifndef SHM_TASK_H
#define SHM_TASK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SHM_TASK_PATH_BYTES = 48, SHM_TASK_NAME_BYTES = 16, SHM_MOST_ANCESTORS = 64 };

/* As a `pid`: the caller, also where /proc is of another PID namespace. */
#define SHM_TASK_SELF UINT64_MAX

struct shm_task {
    uint64_t parent;
    uint64_t start_ticks;
    bool is_fork;
    char name[SHM_TASK_NAME_BYTES];
};

/* "/proc/PID/FILE". */
void shm_task_path(uint64_t pid, const char *file, char path[SHM_TASK_PATH_BYTES]);

/* Returns how many bytes were read from the start of the process's file; 0 on any failure. */
size_t shm_task_read_file(uint64_t pid, const char *file, char *bytes, size_t most);

/* False if the process has ended, or /proc does not show it. */
bool shm_task_read(uint64_t pid, struct shm_task *task);

#endif
