#include "baseline.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "shm/directory.h"

/* "TELEMWN1" in a little-endian file. */
#define BASELINE_MAGIC UINT64_C(0x314e574d454c4554)

enum { MOST_TRIES = 1000, SMALL_WORDS = 1 << 16 };

static uint64_t mix(uint64_t state, uint64_t word)
{
    state = (state ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return state << 29 | state >> 35;
}

/* Four independent strands, so that the multiplications overlap. */
static uint64_t checksum(const uint64_t *words, size_t count)
{
    uint64_t strands[4] = {1, 2, 3, 4};
    uint64_t sum = count;
    size_t at = 0;

    for (; at + 4 <= count; at += 4) {
        strands[0] = mix(strands[0], words[at]);
        strands[1] = mix(strands[1], words[at + 1]);
        strands[2] = mix(strands[2], words[at + 2]);
        strands[3] = mix(strands[3], words[at + 3]);
    }
    for (size_t i = 0; i < 4; i++)
        sum = mix(sum, strands[i]);
    for (; at < count; at++)
        sum = mix(sum, words[at]);
    return sum;
}

static uint64_t header_checksum(const struct baseline_header *header)
{
    uint64_t fields[] = {header->magic, header->sequence, header->offset, header->word_count,
                         header->words_checksum};

    return checksum(fields, sizeof(fields) / sizeof(fields[0]));
}

static int write_at(int fd, const void *bytes, size_t count, uint64_t offset)
{
    for (size_t done = 0; done < count;) {
        ssize_t written =
            pwrite(fd, (const char *)bytes + done, count - done, (off_t)(offset + done));

        if (written < 0 && errno != EINTR)
            return -errno;
        done += written > 0 ? (size_t)written : 0;
    }
    return 0;
}

static int read_at(int fd, void *bytes, size_t count, uint64_t offset)
{
    for (size_t done = 0; done < count;) {
        ssize_t got = pread(fd, (char *)bytes + done, count - done, (off_t)(offset + done));

        if (got == 0)
            return -EBADMSG;
        if (got < 0 && errno != EINTR)
            return -errno;
        done += got > 0 ? (size_t)got : 0;
    }
    return 0;
}

/* Producers stop at the reserve. Half of it is for baselines, so that a full job can be reset. */
static int check_room(int fd, uint64_t end)
{
    struct statfs space;
    struct stat file;

    if (fstat(fd, &file) || end <= (uint64_t)file.st_blocks * S_BLKSIZE || fstatfs(fd, &space) ||
        !space.f_blocks)
        return 0;

    uint64_t growth = end - (uint64_t)file.st_blocks * S_BLKSIZE;
    uint64_t kept = shm_reserve_of(space.f_blocks * (uint64_t)space.f_bsize) / 2;
    return space.f_bavail * (uint64_t)space.f_bsize < growth + kept ? -ENOSPC : 0;
}

static struct baseline_header make_header(uint64_t sequence, uint64_t offset,
                                          const struct list *words)
{
    struct baseline_header header = {
        BASELINE_MAGIC, sequence, offset, words->count, checksum(words->items, words->count), 0};

    header.checksum = header_checksum(&header);
    return header;
}

int baseline_stage(int fd, struct baseline_header *header, const struct list *words)
{
    size_t bytes = words->count * sizeof(uint64_t);
    uint64_t offset = sizeof(*header);

    if (header->word_count && offset + bytes > header->offset)
        offset = header->offset + header->word_count * sizeof(uint64_t);
    *header = make_header(header->sequence + 1, offset, words);

    int status = check_room(fd, offset + bytes);
    return status ? status : write_at(fd, words->items, bytes, offset);
}

int baseline_commit(int fd, const struct baseline_header *header)
{
    return write_at(fd, header, sizeof(*header), 0);
}

void baseline_share(int fd, const struct stat *like)
{
    /* Only root may give a file away, and only a member may choose the group: take what works. */
    if (fchown(fd, like->st_uid, like->st_gid) && fchown(fd, (uid_t)-1, like->st_gid))
        errno = 0;
    fchmod(fd, like->st_mode & ALLPERMS);
}

int baseline_format(int fd)
{
    struct baseline_header header = make_header(0, sizeof(header), &(struct list){0});
    int status = check_room(fd, sizeof(header));

    return status ? status : baseline_commit(fd, &header);
}

int baseline_create(int directory, const char *name, const struct stat *like)
{
    char draft[64];
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    snprintf(draft, sizeof(draft), "~%d-%ld", (int)syscall(SYS_gettid), now.tv_nsec);

    int fd = openat(directory, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return -errno;

    int status = baseline_format(fd);
    baseline_share(fd, like);
    if (!status && linkat(directory, draft, directory, name, 0) && errno != EEXIST)
        status = -errno;
    unlinkat(directory, draft, 0);
    close(fd);
    return status;
}

/*
 * Whether the file really has the words, so that a forged length cannot claim any memory it likes.
 */
static bool is_backed(int fd, const struct baseline_header *header)
{
    struct stat status;

    return header->word_count <= SMALL_WORDS ||
           (fstat(fd, &status) == 0 &&
            header->word_count <= (uint64_t)status.st_size / sizeof(uint64_t) &&
            /* Where holes cannot be sought, -1 lies past any end. */
            (uint64_t)lseek(fd, (off_t)header->offset, SEEK_HOLE) >=
                header->offset + header->word_count * sizeof(uint64_t));
}

static int load_once(int fd, struct baseline_header *header, struct list *words)
{
    int status = read_at(fd, header, sizeof(*header), 0);

    if (status)
        return status;
    if (header->magic != BASELINE_MAGIC || header->checksum != header_checksum(header) ||
        header->offset < sizeof(*header) || header->offset > INT64_MAX / 2 ||
        !is_backed(fd, header))
        return -EBADMSG;
    words->count = 0;
    if (!list_extend(words, header->word_count, sizeof(uint64_t)))
        return -ENOMEM;
    status = read_at(fd, words->items, words->count * sizeof(uint64_t), header->offset);
    if (!status && checksum(words->items, words->count) != header->words_checksum)
        return -EBADMSG;
    return status;
}

int baseline_load(int fd, struct baseline_header *header, struct list *words)
{
    *header = (struct baseline_header){0};
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        struct baseline_header before = *header;
        int status = load_once(fd, header, words);

        /* A header that keeps changing is a resetter's doing; one that stays wrong is not. */
        if (status != -EBADMSG || memcmp(header, &before, sizeof(before)) == 0)
            return status;
    }
    return -EAGAIN;
}
