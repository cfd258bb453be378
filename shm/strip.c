#include "shm/strip.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shm/lane.h"

#define STAT_BLOCK_BYTES 512

static bool read_at(int fd, void *object, size_t bytes, uint64_t offset)
{
    return pread(fd, object, bytes, (off_t)offset) == (ssize_t)bytes;
}

static bool write_word(int fd, uint32_t word, uint64_t offset)
{
    return pwrite(fd, &word, sizeof word, (off_t)offset) == (ssize_t)sizeof word;
}

static void strip_ring(int fd, const struct shm_header *header, uint64_t offset)
{
    uint64_t page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
    struct shm_ring ring;

    if (!read_at(fd, &ring, sizeof ring, offset) || !ring.words)
        return;

    uint64_t ring_words = (uint64_t)ring.capacity + shm_ring_longest(ring.longest, ring.capacity);
    uint64_t start = (shm_offset(ring.words) + page_bytes - 1) & -page_bytes;
    uint64_t end = (shm_offset(ring.words) + ring_words * SHM_WORD) & -page_bytes;

    if (start >= end || end > header->used)
        return;
    /* In this order, or a reader would take the hole for damage, or its zeros for records. */
    if (write_word(fd, header->flags | SHM_FLAG_RINGS_GONE, offsetof(struct shm_header, flags)) &&
        write_word(fd, 0, offset + offsetof(struct shm_ring, words)))
        (void)fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)start,
                        (off_t)(end - start));
}

static void strip_lanes(int fd)
{
    struct shm_header header;
    struct shm_lane lane;

    /* Readers of earlier formats do not expect holes. */
    if (!read_at(fd, &header, sizeof header, 0) || header.version != SHM_VERSION)
        return;
    for (shm_ref ref = header.lanes; ref; ref = lane.next) {
        if (!read_at(fd, &lane, sizeof lane, shm_offset(ref)) || lane.next >= ref)
            return;
        strip_ring(fd, &header, shm_offset(ref) + offsetof(struct shm_lane, launches));
        strip_ring(fd, &header, shm_offset(ref) + offsetof(struct shm_lane, records));
    }
}

uint64_t shm_strip_rings(int directory, const struct shm_file *segment)
{
    char name[SHM_FILE_NAME_BYTES];

    shm_file_name(segment, SHM_SEGMENT_SUFFIX, name);

    int fd = openat(directory, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat before;
    struct stat after;
    uint64_t freed = 0;

    if (fd < 0)
        return 0;
    if (fstat(fd, &before) == 0 && before.st_uid == geteuid()) {
        strip_lanes(fd);
        /* Its time says when it was last seen live. */
        (void)futimens(fd, (struct timespec[]){before.st_atim, before.st_mtim});
        if (fstat(fd, &after) == 0 && after.st_blocks < before.st_blocks)
            freed = (uint64_t)(before.st_blocks - after.st_blocks) * STAT_BLOCK_BYTES;
    }
    close(fd);
    return freed;
}
