#include "mapping.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

#include "private.h"

/* The segment, where the kernel does not keep it from a child, who would then hold its lock. */
static struct view inherited;

static void unmap_in_child(void)
{
    if (inherited.start)
        (void)munmap(inherited.start, inherited.bytes);
    inherited.start = NULL;
}

__attribute__((constructor)) static void watch_forks(void)
{
    (void)pthread_atfork(NULL, NULL, unmap_in_child);
}

static void add_view(struct mapping *mapping, char *start, size_t bytes)
{
    mapping->views[mapping->view_count++] = (struct view){start, bytes};
    /* Release: see mapping_newest(). */
    store_release(&mapping->newest, start);
}

/* Unclaimed pages stay inaccessible, or mlockall() and memory scanners would fill the tmpfs. */
static void *map_inaccessible(int fd, size_t bytes)
{
    void *memory = private_map_unlocked(bytes, PROT_NONE, MAP_SHARED, fd);

    if (memory)
        (void)madvise(memory, bytes, MADV_DONTDUMP);
    return memory;
}

static bool keep_from_children(void *memory, size_t bytes)
{
    return private_forks_wipe() && madvise(memory, bytes, MADV_DONTFORK) == 0;
}

/* The copy is like the seed: inaccessible, and in no core dump and no child. */
static int copy_seed(struct mapping *mapping, size_t bytes, size_t used)
{
    if (bytes > mapping->file_bytes)
        bytes = mapping->file_bytes;
    /* Nor must it be locked, which would take from the program's limit. */
    (void)munlock(mapping->seed, 1);

    char *start = mremap(mapping->seed, 0, bytes, MREMAP_MAYMOVE);

    if (start == MAP_FAILED)
        return -errno;
    if (used && mprotect(start, used, PROT_READ | PROT_WRITE) != 0) {
        int failure = -errno;

        (void)munmap(start, bytes);
        return failure;
    }
    add_view(mapping, start, bytes);
    return 0;
}

/* For where a mapping cannot be copied, as under valgrind, or a child would inherit the copies. */
static int map_whole(struct mapping *mapping, int fd)
{
    char *start = map_inaccessible(fd, mapping->file_bytes);

    if (!start)
        return -errno;
    if (!keep_from_children(start, mapping->file_bytes)) {
        inherited.bytes = mapping->file_bytes;
        /* Release: a child forked just now must not find the address without the size. */
        store_release(&inherited.start, start);
    }
    add_view(mapping, start, mapping->file_bytes);
    return 0;
}

int mapping_open(struct mapping *mapping, int fd, size_t file_bytes)
{
    mapping->file_bytes = file_bytes;
    mapping->seed = map_inaccessible(fd, 1);
    if (!mapping->seed)
        return -errno;
    if (keep_from_children(mapping->seed, 1) && copy_seed(mapping, MAPPING_FIRST_BYTES, 0) == 0)
        return 0;
    (void)munmap(mapping->seed, 1);
    mapping->seed = NULL;
    return map_whole(mapping, fd);
}

int mapping_extend(struct mapping *mapping, size_t used, size_t end)
{
    size_t bytes = mapping->views[mapping->view_count - 1].bytes;

    if (end <= bytes)
        return 0;
    while (bytes < end)
        bytes *= 2;
    return copy_seed(mapping, bytes, used);
}

void mapping_close(struct mapping *mapping)
{
    store_relaxed(&inherited.start, NULL);
    if (mapping->seed)
        (void)munmap(mapping->seed, 1);
    for (unsigned i = 0; i < mapping->view_count; i++)
        (void)munmap(mapping->views[i].start, mapping->views[i].bytes);
    *mapping = (struct mapping){0};
}

size_t mapping_offset(const struct mapping *mapping, const void *object)
{
    for (const struct view *view = mapping->views;; view++) {
        size_t offset = (uintptr_t)object - (uintptr_t)view->start;

        if (offset < view->bytes)
            return offset;
    }
}
