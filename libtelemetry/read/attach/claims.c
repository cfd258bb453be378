#include "claims.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "../window/lock.h"

enum purpose { FOR_RESET, FOR_FOLD };

enum {
    PAUSE_US = 500,
    RESET_PAUSES = LOCK_SECONDS * 1000000 / PAUSE_US,
    /* Other resets wait meanwhile, so a fold does not wait long for one that is stuck. */
    FOLD_PAUSES = 500000 / PAUSE_US,
};

static struct flock byte_of(uint64_t job, enum purpose purpose, short type)
{
    return (struct flock){.l_type = type, .l_start = (off_t)(job >> 3 << 1) + purpose, .l_len = 1};
}

static bool claim(int directory, uint64_t job, enum purpose purpose)
{
    struct flock lock = byte_of(job, purpose, F_RDLCK);

    return fcntl(directory, F_OFD_SETLK, &lock) == 0;
}

static bool is_claimed_by_another(int directory, uint64_t job, enum purpose purpose)
{
    struct flock probe = byte_of(job, purpose, F_WRLCK);

    return fcntl(directory, F_OFD_GETLK, &probe) == 0 && probe.l_type != F_UNLCK;
}

/* Where a directory cannot be locked, nobody folds. */
static bool try_for_reset(int directory, const uint64_t *jobs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        claim(directory, jobs[i], FOR_RESET);
        if (is_claimed_by_another(directory, jobs[i], FOR_FOLD))
            return false;
    }
    return true;
}

int claims_take_for_reset(int directory, const uint64_t *jobs, size_t count)
{
    for (int pauses = 0; pauses < RESET_PAUSES; pauses++) {
        if (try_for_reset(directory, jobs, count))
            return 0;
        claims_release(directory);
        usleep(PAUSE_US);
    }
    return -ETIMEDOUT;
}

bool claims_take_for_fold(int directory, uint64_t job)
{
    if (!claim(directory, job, FOR_FOLD) || is_claimed_by_another(directory, job, FOR_FOLD))
        return false;
    for (int pauses = 0; pauses < FOLD_PAUSES; pauses++) {
        if (!is_claimed_by_another(directory, job, FOR_RESET))
            return true;
        usleep(PAUSE_US);
    }
    return false;
}

void claims_release(int directory)
{
    fcntl(directory, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
}
