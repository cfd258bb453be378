/*
 * ThreadSanitizer knows memory by its address, so it would not see that a reader reads what the
 * producer writes. Linked with --wrap for the three calls below, this hands a reader in the
 * producer's process the producer's own mapping.
 */
#include <stdatomic.h>
#include <sys/mman.h>

void *__real_mmap(void *place, size_t size, int protection, int flags, int fd, off_t offset);
void *__wrap_mmap(void *place, size_t size, int protection, int flags, int fd, off_t offset);
int __real_munmap(void *place, size_t size);
int __wrap_munmap(void *place, size_t size);
int __real_renameat(int from_fd, const char *from, int to_fd, const char *to);
int __wrap_renameat(int from_fd, const char *from, int to_fd, const char *to);

static _Thread_local void *unpublished;
static void *_Atomic segment;

void *__wrap_mmap(void *place, size_t size, int protection, int flags, int fd, off_t offset)
{
    if (flags == MAP_SHARED && protection == PROT_READ && segment)
        return segment;

    void *mapping = __real_mmap(place, size, protection, flags, fd, offset);

    if (flags == MAP_SHARED && protection == PROT_NONE && size > 1)
        unpublished = mapping;
    return mapping;
}

/* The kernel orders what precedes the rename before a reader's open; the sanitizer must be told. */
int __wrap_renameat(int from_fd, const char *from, int to_fd, const char *to)
{
    segment = unpublished;
    return __real_renameat(from_fd, from, to_fd, to);
}

int __wrap_munmap(void *place, size_t size)
{
    return place == segment ? 0 : __real_munmap(place, size);
}
