#include "shm/unseen.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shm/directory.h"

/* Each starting process looks at them all. */
#define MOST_UNSEEN 1024
#define MOST_UNSEEN_BYTES ((uint64_t)256 << 20)
#define STAT_BLOCK_BYTES 512

struct unseen_sweep {
    int directory;
    size_t most_count;
    size_t kept_count;
    uint64_t kept_bytes;
    uint64_t lost_bytes;
};

static void name_loss_note(char name[SHM_FILE_NAME_BYTES])
{
    shm_file_name(&(struct shm_file){0}, SHM_UNSEEN_SUFFIX, name);
}

static void note_loss(int directory)
{
    char name[SHM_FILE_NAME_BYTES];

    name_loss_note(name);

    int fd =
        openat(directory, name, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0660);

    if (fd < 0)
        return;
    (void)futimens(fd, NULL);
    close(fd);
}

time_t shm_unseen_lost_at(int directory)
{
    char name[SHM_FILE_NAME_BYTES];
    struct stat status;

    name_loss_note(name);
    return fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0 ? status.st_mtime : 0;
}

static bool has_room(const struct unseen_sweep *sweep)
{
    return sweep->kept_count < sweep->most_count && sweep->kept_bytes < MOST_UNSEEN_BYTES;
}

static bool sweep_unseen(const char *name, void *context)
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

    if (has_room(sweep)) {
        sweep->kept_count++;
        sweep->kept_bytes += bytes;
        return true;
    }
    /* The note first: a reader that misses the segment must find it. */
    note_loss(sweep->directory);
    if (unlinkat(sweep->directory, name, 0) == 0)
        sweep->lost_bytes += bytes;
    return true;
}

void shm_unseen_prune(int directory)
{
    struct unseen_sweep sweep = {.directory = directory, .most_count = MOST_UNSEEN};

    (void)shm_directory_each(directory, sweep_unseen, &sweep);
}

uint64_t shm_unseen_give_up(int directory)
{
    struct unseen_sweep sweep = {.directory = directory};

    (void)shm_directory_each(directory, sweep_unseen, &sweep);
    return sweep.lost_bytes;
}
