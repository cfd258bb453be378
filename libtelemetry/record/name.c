#include "name.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "shm/ledger.h"

/* A name that nobody has reset for so long is no longer worth keeping segments for. */
#define NAME_SECONDS 3600
/* Far more than the segments that are kept, and within any limit on a file's size. */
#define MOST_FORKS_COUNTED 2048

/* The process that loaded the library. */
static uint32_t first_pid;

__attribute__((constructor)) static void note_first_pid(void)
{
    first_pid = (uint32_t)getpid();
}

static void name_forks_file(uint64_t name, char forks[SHM_FILE_NAME_BYTES])
{
    shm_file_name(&(struct shm_file){first_pid, name, 0}, SHM_FORKS_SUFFIX, forks);
}

static void count_fork(int directory, uint64_t name)
{
    char forks[SHM_FILE_NAME_BYTES];
    struct stat status;

    name_forks_file(name, forks);

    int fd = openat(directory, forks,
                    O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);

    if (fd < 0)
        return;
    if (fstat(fd, &status) == 0 && status.st_size < MOST_FORKS_COUNTED)
        (void)!write(fd, "", 1);
    close(fd);
}

static bool name_is_being_reset(int directory, const char *name)
{
    int folder = shm_name_open(directory, shm_job_hash(name));
    struct stat status;

    if (folder < 0)
        return false;

    bool recent = fstat(folder, &status) == 0 && status.st_mtime + NAME_SECONDS > time(NULL);

    close(folder);
    return recent;
}

void name_count_process(const struct file *file, const char *name)
{
    int directory = shm_directory_open(file->directory, 0);

    if (directory < 0)
        return;

    int folder = shm_name_open(directory, shm_job_hash(name));

    if (folder < 0 && !file->name.job && file->name.pid != first_pid)
        count_fork(directory, shm_job_hash(name));
    close(directory);
    if (folder < 0)
        return;

    struct shm_ledger *ledger = shm_ledger_map(folder, shm_job_hash(name), 0);

    close(folder);
    if (!ledger)
        return;
    /* Release: a reader that sees the count must find the segment under this name. */
    __atomic_fetch_add(&ledger->published, 1, __ATOMIC_RELEASE);
    (void)munmap(ledger, sizeof *ledger);
}

void name_remove_at_exit(const struct file *file, const char *name, bool may_stay)
{
    int directory = shm_directory_open(file->directory, 0);
    char forks[SHM_FILE_NAME_BYTES];

    if (directory < 0)
        return;

    name_forks_file(shm_job_hash(name), forks);
    if (file->name.pid == first_pid)
        (void)unlinkat(directory, forks, 0);

    bool is_awaited = may_stay && name_is_being_reset(directory, name);

    if (is_awaited || shm_file_exists(directory, &file->name, SHM_WINDOWS_SUFFIX)) {
        /* Release: a reader that misses the baselines must see that there may have been some. */
        __atomic_fetch_or(&file->header->flags, SHM_FLAG_WAS_RESET, __ATOMIC_RELEASE);
        if (!is_awaited)
            (void)shm_file_remove(directory, &file->name);
    } else {
        /* Baselines that are made from now on must stay, for the resetters that race for them. */
        (void)shm_segment_remove(directory, &file->name);
    }
    close(directory);
}
