#include "lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/file.h>
#include <unistd.h>

#include "../base/clock.h"

enum { SHORTEST_PAUSE_US = 32, LONGEST_PAUSE_US = 512 };

/*
 * Waiters show themselves by a shared record lock, which is independent of flock()'s. It is only a
 * hint, so one that is stopped holds nobody up for long.
 */
static void show_waiting(int fd, bool waiting)
{
    fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = waiting ? F_RDLCK : F_UNLCK});
}

static bool others_wait(int fd)
{
    struct flock probe = {.l_type = F_WRLCK};

    return fcntl(fd, F_OFD_GETLK, &probe) == 0 && probe.l_type != F_UNLCK;
}

static int try_lock(int fd)
{
    return flock(fd, LOCK_EX | LOCK_NB) ? -errno : 0;
}

/* flock() has no time-out, and an alarm is not a library's to use. */
static int poll_lock(int fd)
{
    unsigned pause_us = SHORTEST_PAUSE_US;
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + LOCK_SECONDS * NS_PER_SECOND;
    int status;

    while ((status = try_lock(fd)) == -EWOULDBLOCK) {
        if (clock_ns(CLOCK_MONOTONIC) >= deadline_ns)
            return -ETIMEDOUT;
        usleep(pause_us);
        if (pause_us < LONGEST_PAUSE_US)
            pause_us *= 2;
    }
    return status;
}

int lock_acquire(int fd)
{
    /* A resetter in a tight loop would have the lock back before any waiter looked again. */
    if (others_wait(fd))
        usleep(2 * LONGEST_PAUSE_US);

    int status = try_lock(fd);
    if (status == -EWOULDBLOCK) {
        show_waiting(fd, true);
        status = poll_lock(fd);
        show_waiting(fd, false);
    }
    return status;
}

void lock_release(int fd)
{
    flock(fd, LOCK_UN);
}
