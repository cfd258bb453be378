#include "shm/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "shm/directory.h"
#include "shm/order.h"

static int open_ledger(int directory, uint64_t job, int flags, unsigned mode)
{
    char name[SHM_FILE_NAME_BYTES];

    shm_job_file_name(job, SHM_LEDGER_SUFFIX, name);

    int fd = openat(directory, name, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, mode);

    return fd < 0 ? -errno : fd;
}

/* Any number of members may do this at once: it never overwrites a count. */
static int back(int fd)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < sizeof(struct shm_ledger))
        return -EFBIG; /* rather than SIGXFSZ */
    return TEMP_FAILURE_RETRY(fallocate(fd, 0, 0, sizeof(struct shm_ledger))) == 0 ? 0 : -errno;
}

int shm_ledger_open_own(int directory, uint64_t job, unsigned create_mode)
{
    int fd = open_ledger(directory, job, O_RDWR | (create_mode ? O_CREAT : 0), create_mode);
    struct stat status;
    int result = 0;

    if (fd < 0)
        return fd;
    if (fstat(fd, &status) != 0)
        result = -errno;
    else if (status.st_uid != geteuid()) /* who could cut it short under the mapping */
        result = -EPERM;
    else if (status.st_size < (off_t)sizeof(struct shm_ledger))
        result = back(fd);
    if (result != 0) {
        close(fd);
        return result;
    }
    if (create_mode & ~status.st_mode)
        (void)fchmod(fd, create_mode);
    return fd;
}

struct shm_ledger *shm_ledger_map(int directory, uint64_t job, unsigned create_mode)
{
    int fd = shm_ledger_open_own(directory, job, create_mode);

    if (fd < 0)
        return NULL;

    void *memory = mmap(NULL, sizeof(struct shm_ledger), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    close(fd);
    return memory == MAP_FAILED ? NULL : memory;
}

void shm_ledger_name_failure(uint64_t job, char name[SHM_FILE_NAME_BYTES])
{
    struct timespec now;

    (void)clock_gettime(CLOCK_REALTIME, &now);

    uint64_t id = (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;

    shm_file_name(&(struct shm_file){(uint32_t)getpid(), id, job}, SHM_FAILED_SUFFIX, name);
}

void shm_ledger_count_failed(int directory, uint64_t job)
{
    struct shm_ledger *ledger = shm_ledger_map(directory, job, 0);
    char name[SHM_FILE_NAME_BYTES];

    if (ledger) {
        add_relaxed(&ledger->failed, 1);
        (void)munmap(ledger, sizeof *ledger);
    } else {
        shm_ledger_name_failure(job, name);
        (void)mknodat(directory, name, S_IFREG | S_IRUSR, 0);
    }
}

int shm_ledger_open(int directory, uint64_t job)
{
    return open_ledger(directory, job, O_RDONLY, 0);
}

struct shm_ledger shm_ledger_read(int fd)
{
    struct shm_ledger now = {0};
    struct shm_ledger before;

    /* The kernel may copy a count byte by byte, as it changes. */
    do {
        before = now;
        if (pread(fd, &now, sizeof now, 0) <
            (ssize_t)offsetof(struct shm_ledger, cleared_published))
            return (struct shm_ledger){0};
    } while (memcmp(&now, &before, sizeof now) != 0);
    return now;
}

struct remains {
    int directory;
    uint64_t job;
    bool found;
};

static bool find_remains(const char *name, void *context)
{
    struct remains *remains = context;
    struct shm_file file;

    if (shm_file_parse(name, SHM_SEGMENT_SUFFIX, &file) ||
        shm_file_parse(name, SHM_NESTED_SUFFIX, &file))
        remains->found = file.job == remains->job;
    else
        remains->found = shm_job_file_parse(name, SHM_PAST_SUFFIX) == remains->job;
    return !remains->found;
}

static bool remove_mark(const char *name, void *context)
{
    const struct remains *remains = context;

    if (shm_job_of_accounts(name) == remains->job && !shm_job_file_parse(name, SHM_LEDGER_SUFFIX))
        (void)unlinkat(remains->directory, name, 0);
    return true;
}

/* Whoever holds or follows the job has seen this run begin, and must learn of its losses. */
static bool is_watched(int directory, uint64_t job)
{
    int fd = shm_ledger_open(directory, job);
    bool awaited = fd < 0 || shm_ledger_is_awaited(fd);

    if (fd >= 0)
        close(fd);
    return awaited || shm_job_is_held(directory, job);
}

bool shm_ledger_has_old_run(int directory, uint64_t job, const struct shm_ledger *ledger)
{
    struct shm_file newest = {(uint32_t)ledger->newest_pid, ledger->newest_id, job};
    struct remains remains = {directory, job, false};

    if (!shm_ledger_published(ledger) || ledger->newest_id == SHM_LEDGER_INNER_RUN)
        return false;
    if (shm_file_exists(directory, &newest, SHM_SEGMENT_SUFFIX))
        return false;
    if (is_watched(directory, job) || shm_forker_lives(ledger->forker))
        return false;
    return shm_directory_each(directory, find_remains, &remains) == 0 && !remains.found;
}

void shm_ledger_remove_marks(int directory, uint64_t job)
{
    (void)shm_directory_each(directory, remove_mark, &(struct remains){directory, job, false});
}

void shm_ledger_await(int fd)
{
    (void)fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK});
}

bool shm_ledger_is_awaited(int fd)
{
    struct flock lock = {.l_type = F_WRLCK};

    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}
