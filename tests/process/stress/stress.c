#include "stress.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

_Thread_local telem_error stress_error;

void stress_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: not true: %s\nthe reader's last error: %s\n", file, line, condition,
            stress_error.message);
    abort();
}

pid_t stress_fork(void)
{
    pid_t parent = getpid();
    pid_t child = fork();

    REQUIRE(child >= 0);
    if (!child && (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent))
        _exit(1);
    return child;
}

void *stress_share(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    REQUIRE(memory != MAP_FAILED);
    return memory;
}

telem_reader *stress_attach(pid_t pid)
{
    char target[32];
    telem_reader *reader;

    snprintf(target, sizeof(target), "pid:%d", (int)pid);
    while (!(reader = telem_reader_attach(NULL, target, 0, &stress_error))) {
        REQUIRE(stress_error.code == -ESRCH);
        usleep(100);
    }
    return reader;
}

uint64_t stress_counter(const telem_snapshot *snapshot, const char *name)
{
    const telem_metric *counter = telem_snapshot_find(snapshot, TELEM_KIND_COUNTER, name, NULL, 0);

    return counter ? counter->value : 0;
}
