/* Mapping a segment, and checked access to it. */
#include "segment.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "../base/clock.h"
#include "../base/error.h"
#include "../base/guard.h"
#include "shm/directory.h"

enum { STAT_BLOCK_BYTES = 512, ALWAYS_SPARE = 16, ROOM_TO_GROW = 64 << 10 };

bool descriptor_is_spare(int fd, unsigned quarters)
{
    struct rlimit limit;

    return fd < ALWAYS_SPARE ||
           (getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd < limit.rlim_cur / 4 * quarters);
}

static bool is_same_file(const struct segment *segment, const struct stat *file)
{
    return file->st_dev == segment->file.st_dev && file->st_ino == segment->file.st_ino;
}

/* The segment's own descriptor or a new one for give_back(), or -errno. */
static int borrow_descriptor(const struct segment *segment)
{
    struct stat file;

    if (segment->fd >= 0)
        return segment->fd;

    int fd = open(segment->process.path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    if (fstat(fd, &file) == 0 && is_same_file(segment, &file))
        return fd;
    close(fd);
    return -ENOENT;
}

static void give_back(const struct segment *segment, int fd)
{
    if (fd >= 0 && fd != segment->fd)
        close(fd);
}

/* Half of the usual vm.max_map_count. Past it, what has ended is read into the heap instead. */
enum { MOST_MAPPINGS = 32768 };

/* Of all readers in the process. */
static size_t mapping_count;

static int copy_into_heap(struct segment *segment, int fd, uint64_t offset, uint64_t used)
{
    struct mapping *copy = malloc(sizeof(*copy));
    void *bytes = malloc(used);
    int status = copy && bytes ? 0 : -ENOMEM;

    if (!status && pread(fd, bytes, used, (off_t)offset) != (ssize_t)used)
        status = -EIO;
    if (status) {
        free(copy);
        free(bytes);
        return status;
    }
    *copy = (struct mapping){.start = bytes, .size = used};
    segment->mappings = copy;
    segment->header = bytes;
    segment->size = used;
    segment->is_copied = true;
    return 0;
}

int segment_map(struct segment *segment, int fd, uint64_t offset, uint64_t used)
{
    bool grows = !segment->saved && segment->process.state == TELEM_STATE_RUNNING;
    uint64_t wanted = grows ? 2 * used + ROOM_TO_GROW : used;
    uint64_t lead = offset % (uint64_t)sysconf(_SC_PAGESIZE);

    if (!grows && !segment->mappings && load_relaxed(&mapping_count) >= MOST_MAPPINGS)
        return copy_into_heap(segment, fd, offset, used);

    struct mapping *added = malloc(sizeof(*added));
    if (!added)
        return -ENOMEM;
    added->older = segment->mappings;
    added->size = lead + (wanted < segment->size ? wanted : segment->size);
    /* With no descriptor, a file that has lost its name can still be mapped through its mapping. */
    added->start = fd < 0 && added->older
                       ? mremap(added->older->start, 0, added->size, MREMAP_MAYMOVE)
                       : mmap(NULL, added->size, PROT_READ, MAP_SHARED, fd, (off_t)(offset - lead));
    if (added->start == MAP_FAILED) {
        int status = -errno;

        segment->lacks_address_space = status == -ENOMEM;
        free(added);
        return status;
    }
    add_relaxed(&mapping_count, 1);
    /* A core dump of the reader would otherwise fill the holes. */
    madvise(added->start, added->size, MADV_DONTDUMP);
    /* The guard must know the mapping before anything touches it. */
    segment->mappings = added;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    segment->header = (const void *)((const char *)added->start + lead);
    return 0;
}

void segment_unmap(struct segment *segment)
{
    for (struct mapping *each = segment->mappings, *older; each; each = older) {
        older = each->older;
        if (segment->is_copied) {
            free(each->start);
        } else {
            munmap(each->start, each->size);
            __atomic_fetch_sub(&mapping_count, 1, __ATOMIC_RELAXED);
        }
        free(each);
    }
    segment->mappings = NULL;
}

int segment_fail_mapping(const struct segment *segment, int status, telem_error *error)
{
    errno = -status;
    if (!segment->lacks_address_space)
        return status == -ENOMEM ? fail_memory(error)
                                 : fail_system(error, "map", segment->process.path);
    return FAIL(error, status,
                "cannot map %s: out of address space; raise 'ulimit -v' or, with tens of "
                "thousands of live processes, vm.max_map_count",
                segment->process.path);
}

bool segment_raise_limit(struct segment *segment)
{
    /* Acquire: the pages below the mark must be seen as claimed. */
    uint64_t used = load_acquire(&segment->header->used);

    if (used == segment->limit)
        return true;

    int fd = segment->saved ? -1 : borrow_descriptor(segment);
    /*
     * Reading a hole of a tmpfs through a mapping would allocate it. On a disk that does no harm.
     */
    off_t hole = fd < 0 || segment->on_disk ? -1 : lseek(fd, (off_t)segment->limit, SEEK_HOLE);
    bool is_backed = hole < 0 || (uint64_t)hole >= used ||
                     load_relaxed(&segment->header->flags) & SHM_FLAG_RINGS_GONE;
    bool sound = used > segment->limit && used <= segment->size && is_backed;
    bool mapped = sound && (used <= segment->mappings->size || !segment_map(segment, fd, 0, used));

    give_back(segment, fd);
    if (!sound)
        segment_damaged(segment, "its high-water mark is wrong");
    if (mapped)
        segment->limit = used;
    return mapped;
}

struct guarded {
    struct segment *segment;
    int (*body)(void *context);
    void *context;
};

/*
 * The rest of a page that was cut reads as zeros; the last byte shows whether any was. Its value is
 * dropped, so a race for it is harmless.
 */
static __attribute__((noinline, no_sanitize("thread"))) void
touch_last_byte(const struct segment *segment)
{
    (void)((const volatile char *)segment->header)[segment->limit - 1];
}

static int run_guarded(void *context)
{
    const struct guarded *guarded = context;
    struct segment *segment = guarded->segment;
    int status =
        segment_raise_limit(segment) ? guarded->body(guarded->context) : segment_failure(segment);

    touch_last_byte(segment);
    if (load_relaxed(&segment->header->magic) != SHM_MAGIC ||
        load_relaxed(&segment->header->id) != segment->id)
        return segment_damaged(segment, "its header was overwritten");
    return status;
}

int segment_guarded(struct segment *segment, int (*body)(void *context), void *context,
                    telem_error *error)
{
    struct guarded guarded = {segment, body, context};
    int status = 0;

    segment->work = 0;
    if (!segment->fault && !guard_run(&segment->mappings, run_guarded, &guarded, &status))
        segment_damaged(segment, "it was cut short");
    if (segment->fault)
        return FAIL(error, -EBADMSG, "%s is damaged: %s", segment->process.path, segment->fault);
    return status == -ENOMEM ? segment_fail_mapping(segment, status, error) : status;
}

void segment_forget_pages(const struct segment *segment)
{
    if (segment->is_copied)
        return;
    for (const struct mapping *each = segment->mappings; each; each = each->older)
        madvise(each->start, each->size, MADV_DONTNEED);
}

uint64_t segment_now_ns(const struct segment *segment)
{
    return segment->clock_stopped ? segment->process.now_ns : clock_ns(CLOCK_MONOTONIC);
}

bool segment_has_its_name(const struct segment *segment)
{
    struct stat file;

    return stat(segment->process.path, &file) == 0 ? is_same_file(segment, &file) : errno != ENOENT;
}

size_t segment_folder_length(const struct segment *segment)
{
    return (size_t)(basename(segment->process.path) - segment->process.path);
}

struct end_reading {
    const struct segment *segment;
    struct segment_end end;
};

static int read_end(void *context)
{
    struct end_reading *reading = context;

    reading->end.has_exited = load_relaxed(&reading->segment->header->exit_ns) != 0;
    reading->end.flags = load_relaxed(&reading->segment->header->flags);
    return 0;
}

struct segment_end segment_read_end(struct segment *segment)
{
    struct end_reading reading = {.segment = segment};

    segment_guarded(segment, read_end, &reading, NULL);
    return reading.end;
}

int segment_examine(struct segment *segment)
{
    bool running = segment->process.state == TELEM_STATE_RUNNING;
    int fd = running ? borrow_descriptor(segment) : -1;
    int live = running ? fd : 0;
    struct stat file;

    if (fd >= 0)
        live = shm_file_is_live(fd);

    int status = fd >= 0 ? fstat(fd, &file) : stat(segment->process.path, &file);
    if (status == 0 && is_same_file(segment, &file)) {
        segment->unlinked = file.st_nlink == 0;
        segment->process.used_bytes = (uint64_t)file.st_blocks * STAT_BLOCK_BYTES;
        if ((uint64_t)file.st_size < segment->limit)
            segment_damaged(segment, "it was cut short");
    } else if (status == 0 || errno == ENOENT) {
        segment->unlinked = true;
    }
    give_back(segment, fd);
    /* With neither a descriptor nor a name to ask, the PID is the only evidence left. */
    if (live == -ENOENT && kill((pid_t)(segment->process.pid & INT32_MAX), 0) && errno == ESRCH)
        return 0;
    return live;
}

int segment_map_late(struct segment *segment, telem_error *error)
{
    int fd = borrow_descriptor(segment);
    uint64_t used = segment->first_used;

    /* It may have grown since it was opened, and a copy cannot follow. */
    if (fd >= 0 && (pread(fd, &used, sizeof(used), offsetof(struct shm_header, used)) < 0 ||
                    used < segment->first_used || used > segment->size))
        used = segment->first_used;

    int status = fd < 0 ? fd : segment_map(segment, fd, 0, used);
    give_back(segment, fd);
    segment->unlinked |= status == -ENOENT;
    if (status && !is_shortage(status))
        segment_damaged(segment, "it cannot be mapped");
    return status ? segment_fail_mapping(segment, status, error) : 0;
}
