#include "file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "clock.h"
#include "shm/order.h"
#include "shm/prune.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

#define KEPT_BYTES ((uint64_t)256 << 20)
#define KEPT_SHARE_OF_FILE_SYSTEM 4
#define LARGEST_PIECE ((uint64_t)64 << 10)
#define SHARE_OF_ADDRESS_SPACE 16
#define FORKED_TRIES 16
#define PRUNED_TRIES 1000
/* Enough that the next search for room is far off, and that rows can be made again. */
#define PERCENT_OF_RESERVE_TO_FREE 75
#define NS_BETWEEN_FUTILE_SEARCHES 1000000000

/* Forks begun and ended. Sequentially consistent, to order them against open(). */
static unsigned forks_begun;
static unsigned forks_ended;

static void note_fork_begun(void)
{
    __atomic_add_fetch(&forks_begun, 1, __ATOMIC_SEQ_CST);
}

static void note_fork_ended(void)
{
    __atomic_add_fetch(&forks_ended, 1, __ATOMIC_SEQ_CST);
}

static void forget_forks(void)
{
    store_relaxed(&forks_ended, load_relaxed(&forks_begun));
}

__attribute__((constructor)) static void watch_forks(void)
{
    (void)pthread_atfork(note_fork_begun, note_fork_ended, forget_forks);
}

static size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static int open_directory(const struct file *file)
{
    return shm_directory_open(file->directory, 0);
}

/* For kernels before 5.14. No descriptor is kept, since the program may close them all. */
static int allocate(const struct file *file, uint64_t from, uint64_t bytes)
{
    char name[SHM_FILE_NAME_BYTES];
    int directory = open_directory(file);

    if (directory < 0)
        return directory;
    shm_file_name(&file->name, file->published ? SHM_SEGMENT_SUFFIX : SHM_NEW_SUFFIX, name);

    int fd = openat(directory, name, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    int result = fd >= 0 && TEMP_FAILURE_RETRY(fallocate(fd, 0, (off_t)from, (off_t)bytes)) == 0
                     ? 0
                     : -errno;

    if (fd >= 0)
        close(fd);
    close(directory);
    return result;
}

static int back(const struct file *file, uint64_t from, uint64_t to)
{
    char *start = file->mapping.newest + from;
    size_t bytes = to - from;

    if (mprotect(start, bytes, PROT_READ | PROT_WRITE) != 0)
        return -errno;
    if (TEMP_FAILURE_RETRY(madvise(start, bytes, MADV_POPULATE_WRITE)) == 0)
        return 0;

    int result = errno == EFAULT ? -ENOSPC : -errno;

    /* The kernel is old, or a sandbox lacks or forbids the advice. */
    if (result != -ENOSPC && result != -ENOMEM)
        result = allocate(file, from, bytes);
    if (result != 0)
        return result;
    /* Until it is written, an allocated page still looks like a hole to a reader. */
    for (size_t at = 0; at < bytes; at += page_bytes())
        ((volatile char *)start)[at] = 0;
    return 0;
}

/* After a chroot or a setuid the directory may be out of reach. Then the last look has to do. */
static int measure_room(struct file *file, uint64_t bytes, unsigned reserve_percent)
{
    struct statfs space;

    if (statfs(file->directory, &space) == 0 && space.f_blocks) {
        file->free_bytes = space.f_bavail * (uint64_t)space.f_bsize;
        file->reserve_bytes = shm_reserve_of(space.f_blocks * (uint64_t)space.f_bsize);
    }
    if (file->reserve_bytes &&
        file->free_bytes < bytes + file->reserve_bytes * reserve_percent / 100)
        return -ENOSPC;
    return 0;
}

static void take_room_from_ended(struct file *file, uint64_t bytes)
{
    uint64_t now_ns = clock_read(CLOCK_MONOTONIC_COARSE);
    int directory = now_ns < file->next_search_ns ? -EAGAIN : open_directory(file);

    if (directory < 0)
        return;
    if (!shm_make_room(directory, bytes + file->reserve_bytes * PERCENT_OF_RESERVE_TO_FREE / 100))
        file->next_search_ns = now_ns + NS_BETWEEN_FUTILE_SEARCHES;
    close(directory);
}

/* Only for totals do ended processes have to make way. */
static int check_room(struct file *file, uint64_t bytes, unsigned reserve_percent)
{
    int result = measure_room(file, bytes, reserve_percent);

    if (result == 0 || reserve_percent > 100)
        return result;
    take_room_from_ended(file, bytes);
    return measure_room(file, bytes, reserve_percent);
}

int file_claim(struct file *file, uint64_t end, unsigned reserve_percent)
{
    uint64_t used = file->header->used;
    uint64_t at = used;
    int result = 0;

    if (end <= used)
        return 0;
    end = (end + page_bytes() - 1) & -(uint64_t)page_bytes();
    /* In pieces, or ranks in lockstep would all see the same room, and take the reserve. */
    while (at < end && result == 0 && (result = check_room(file, end - at, reserve_percent)) == 0) {
        uint64_t piece = end - at < LARGEST_PIECE ? end - at : LARGEST_PIECE;

        result = mapping_extend(&file->mapping, at, end);
        if (result != 0)
            break;
        result = back(file, at, at + piece);
        file->free_bytes -= piece;
        at += piece;
    }
    if (result == 0) {
        /* Release: a reader that sees the mark must find no hole below it. */
        store_release(&file->header->used, end);
    } else if (at > used) {
        /* Pages that did fit go back, so that something smaller can have them. */
        (void)madvise(file->mapping.newest + used, at - used, MADV_REMOVE);
    }
    return result;
}

/* Where the program was when it first named a relative directory. Its forks must agree. */
static char working_directory[PATH_MAX];

int file_locate(char path[PATH_MAX], const char *named)
{
    size_t length = 0;

    if (!named) {
        shm_default_directory(path);
        return 0;
    }
    if (*named != '/') {
        if (!*working_directory && !getcwd(working_directory, sizeof working_directory - 1))
            return -errno;
        length = strlen(working_directory);
        memcpy(path, working_directory, length);
        path[length++] = '/';
    }
    if (length + strlen(named) >= PATH_MAX)
        return -ENAMETOOLONG;
    memcpy(path + length, named, strlen(named) + 1);
    return 0;
}

int file_open_directory(const char *path, const telem_options *options, bool create)
{
    mode_t mode = options->group_readable ? 0750 : 0700;
    int directory = shm_directory_open(path, create ? mode : 0);
    struct stat status;

    if (directory < 0)
        return directory;

    int result = fstat(directory, &status) == 0 ? 0 : -errno;

    /* Another user could swap or truncate the file. Sharing with a group accepts that risk. */
    if (result == 0 &&
        (status.st_uid == geteuid() || status.st_uid == 0 || options->group_readable))
        return directory;
    close(directory);
    return result != 0 ? result : -EPERM;
}

static void prune_ended(int directory, uint64_t own_job)
{
    struct shm_prune prune = {
        .keep_count = SHM_PRUNE_MAX_KEPT, .keep_bytes = KEPT_BYTES, .running_job = own_job};
    struct statfs space;

    if (fstatfs(directory, &space) == 0 && space.f_blocks) {
        uint64_t bytes = space.f_blocks * (uint64_t)space.f_bsize;
        uint64_t share = bytes / KEPT_SHARE_OF_FILE_SYSTEM;

        if (share < prune.keep_bytes)
            prune.keep_bytes = share;
        prune.newest_bytes = bytes - share;
    }
    (void)shm_prune(directory, &prune);
}

/* A limited address space is the program's, and a size beyond RLIMIT_FSIZE would raise SIGXFSZ. */
static size_t permitted_size(uint64_t wanted)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur / SHARE_OF_ADDRESS_SPACE < wanted)
        wanted = limit.rlim_cur / SHARE_OF_ADDRESS_SPACE;
    wanted += page_bytes() - 1;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < wanted)
        wanted = limit.rlim_cur;
    return wanted & -(uint64_t)page_bytes();
}

static int map(struct file *file, int fd, size_t size)
{
    int result = mapping_open(&file->mapping, fd, size);

    if (result != 0)
        return result;
    file->header = (struct shm_header *)file->mapping.newest;
    file->size = size;
    return ftruncate(fd, (off_t)size) == 0 ? 0 : -errno;
}

static uint64_t new_id(void)
{
    uint64_t id;

    if (getrandom(&id, sizeof id, GRND_NONBLOCK) != (ssize_t)sizeof id)
        id = (clock_read(CLOCK_REALTIME) ^ (uintptr_t)&id) * UINT64_C(0x9e3779b97f4a7c15);
    return id;
}

static int make_locked_mapping(struct file *file, int directory, const telem_options *options)
{
    char name[SHM_FILE_NAME_BYTES];
    size_t size = permitted_size(options->segment_bytes);

    if (size == 0)
        return -EFBIG;
    file->name.id = new_id();
    shm_file_name(&file->name, SHM_NEW_SUFFIX, name);

    int fd = openat(directory, name, O_RDWR | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, 0600);

    if (fd < 0)
        return -errno;

    int result = shm_file_lock(fd);

    if (result == 0 && fchmod(fd, file_mode(options)) != 0)
        result = -errno;
    if (result == 0)
        result = map(file, fd, size);
    close(fd);
    return result;
}

/* A child forked while the descriptor was open shares the lock, and would keep the file live. */
static int make_unshared_mapping(struct file *file, int directory, const telem_options *options)
{
    for (int tries = 1;; tries++) {
        unsigned ended_before = __atomic_load_n(&forks_ended, __ATOMIC_SEQ_CST);
        int result = make_locked_mapping(file, directory, options);
        bool forked = __atomic_load_n(&forks_begun, __ATOMIC_SEQ_CST) != ended_before;

        if (result == 0 ? !forked || tries >= FORKED_TRIES
                        : result != -ESTALE || tries == PRUNED_TRIES)
            return result;
        file_abandon(file);
    }
}

static void fill_header(const struct file *file)
{
    struct shm_header *header = file->header;
    int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);

    if (fd >= 0) {
        if (read(fd, header->boot_id, sizeof header->boot_id - 1) > 0)
            header->boot_id[strcspn(header->boot_id, "\n")] = '\0';
        close(fd);
    }
    header->magic = SHM_MAGIC;
    header->version = SHM_VERSION;
    header->pid = file->name.pid;
    header->id = file->name.id;
    header->size = file->size;
    header->used = page_bytes();
    header->start_ns = clock_read(CLOCK_MONOTONIC);
    header->start_unix_ns = clock_read(CLOCK_REALTIME);
}

int file_create(struct file *file, const telem_options *options, bool prune)
{
    int result = file_locate(file->directory, options->directory);
    int directory = result != 0 ? result : file_open_directory(file->directory, options, true);

    if (directory < 0)
        return directory;
    file->name = (struct shm_file){.pid = (uint32_t)getpid(), .job = shm_job_hash(options->job)};
    if (prune)
        prune_ended(directory, file->name.job);
    result = check_room(file, page_bytes(), 100);
    if (result == 0)
        result = make_unshared_mapping(file, directory, options);
    close(directory);
    if (result == 0)
        result = back(file, 0, page_bytes());
    if (result == 0)
        fill_header(file);
    else
        file_abandon(file);
    return result;
}

int file_publish(struct file *file)
{
    char passing[SHM_FILE_NAME_BYTES];
    char final[SHM_FILE_NAME_BYTES];
    int directory = open_directory(file);

    if (directory < 0)
        return directory;
    shm_file_name(&file->name, SHM_NEW_SUFFIX, passing);
    shm_file_name(&file->name, SHM_SEGMENT_SUFFIX, final);

    int result = renameat(directory, passing, directory, final) == 0 ? 0 : -errno;

    file->published = result == 0;
    close(directory);
    return result;
}

void file_abandon(struct file *file)
{
    char name[SHM_FILE_NAME_BYTES];
    int directory = open_directory(file);

    if (directory >= 0) {
        shm_file_name(&file->name, SHM_NEW_SUFFIX, name);
        (void)unlinkat(directory, name, 0);
        close(directory);
    }
    mapping_close(&file->mapping);
    file->header = NULL;
}
