#include "shm/unseen.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "shm/directory.h"

/* Each starting process looks at them all. */
#define MOST_UNSEEN 1024
#define MOST_UNSEEN_BYTES ((uint64_t)256 << 20)
#define STAT_BLOCK_BYTES 512
#define NS_PER_SECOND 1000000000U

/* Its times are those at which segments were renamed. */
struct unseen_sweep {
    int directory;
    uint64_t cutoff_ns; /* those up to this are given up */
    uint64_t lost_bytes;
    size_t kept_count;
    uint64_t kept_bytes;
    uint64_t oldest_ns;
    uint64_t newest_ns;
};

static uint64_t ns_of(struct timespec time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

static void name_loss_note(char name[SHM_FILE_NAME_BYTES])
{
    shm_file_name(&(struct shm_file){0}, SHM_UNSEEN_SUFFIX, name);
}

uint64_t shm_unseen_newest_lost_ns(int directory)
{
    char name[SHM_FILE_NAME_BYTES];
    struct stat status;

    name_loss_note(name);
    return fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0 ? ns_of(status.st_mtim) : 0;
}

static void note_loss(int directory, struct timespec renamed)
{
    char name[SHM_FILE_NAME_BYTES];

    if (shm_unseen_newest_lost_ns(directory) >= ns_of(renamed))
        return;
    name_loss_note(name);

    int fd =
        openat(directory, name, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0660);

    if (fd < 0)
        return;
    /* Another user's file can only be given the present time, which errs on the safe side. */
    if (futimens(fd, (struct timespec[]){renamed, renamed}) != 0)
        (void)futimens(fd, NULL);
    close(fd);
}

static void keep(struct unseen_sweep *sweep, uint64_t renamed_ns, uint64_t bytes)
{
    sweep->kept_count++;
    sweep->kept_bytes += bytes;
    if (renamed_ns < sweep->oldest_ns)
        sweep->oldest_ns = renamed_ns;
    if (renamed_ns > sweep->newest_ns)
        sweep->newest_ns = renamed_ns;
}

static bool sweep_entry(const char *name, void *context)
{
    struct unseen_sweep *sweep = context;
    struct shm_file file;
    struct stat status;

    if (!shm_file_parse(name, SHM_UNSEEN_SUFFIX, &file))
        return true;
    if (!shm_segment_is_awaited(sweep->directory, file.id)) {
        (void)unlinkat(sweep->directory, name, 0);
        return true;
    }

    bool is_loss_note = file.pid == 0;

    if (is_loss_note || fstatat(sweep->directory, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return true;

    uint64_t bytes = (uint64_t)status.st_blocks * STAT_BLOCK_BYTES;

    if (ns_of(status.st_ctim) > sweep->cutoff_ns) {
        keep(sweep, ns_of(status.st_ctim), bytes);
        return true;
    }
    /* The note first: a reader that misses the segment must find it. */
    note_loss(sweep->directory, status.st_ctim);
    if (unlinkat(sweep->directory, name, 0) == 0)
        sweep->lost_bytes += bytes;
    return true;
}

static struct unseen_sweep give_up_until(int directory, uint64_t cutoff_ns)
{
    struct unseen_sweep sweep = {
        .directory = directory, .cutoff_ns = cutoff_ns, .oldest_ns = UINT64_MAX};

    (void)shm_directory_each(directory, sweep_entry, &sweep);
    return sweep;
}

static bool keeps_too_much(const struct unseen_sweep *sweep)
{
    if (sweep->kept_count > MOST_UNSEEN)
        return true;
    return sweep->kept_count > 1 && sweep->kept_bytes > MOST_UNSEEN_BYTES;
}

/* The oldest go first, since readers that keep up have seen them. Halving needs no list. */
void shm_unseen_prune(int directory)
{
    struct unseen_sweep sweep = give_up_until(directory, 0);

    while (keeps_too_much(&sweep)) {
        uint64_t middle_ns = sweep.oldest_ns + (sweep.newest_ns - sweep.oldest_ns) / 2;

        sweep = give_up_until(directory, middle_ns);
    }
}

uint64_t shm_unseen_give_up(int directory)
{
    return give_up_until(directory, UINT64_MAX).lost_bytes;
}
