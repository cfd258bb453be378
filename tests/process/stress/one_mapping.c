/*
 * ThreadSanitizer knows memory by its address, so it would not see that a reader reads what the
 * producer writes. Linked with --wrap for the four calls below, this makes the producer map
 * its file once, and hands that mapping to a reader in the same process.
 */
#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/mman.h>

void *__real_mmap(void *place, size_t size, int protection, int flags, int fd, off_t offset);
void *__wrap_mmap(void *place, size_t size, int protection, int flags, int fd, off_t offset);
void *__real_mremap(void *place, size_t size, size_t new_size, int flags);
void *__wrap_mremap(void *place, size_t size, size_t new_size, int flags);
int __real_munmap(void *place, size_t size);
int __wrap_munmap(void *place, size_t size);
int __real_renameat(int from_fd, const char *from, int to_fd, const char *to);
int __wrap_renameat(int from_fd, const char *from, int to_fd, const char *to);

static _Thread_local void *seed;
static _Thread_local void *unpublished;
static void *_Atomic segment;

void *__wrap_mmap(void *place, size_t size, int protection, int flags, int fd, off_t offset)
{
    if (flags == MAP_SHARED && protection == PROT_READ && segment)
        return segment;

    void *mapping = __real_mmap(place, size, protection, flags, fd, offset);

    if (flags == MAP_SHARED && protection == PROT_NONE)
        *(size > 1 ? &unpublished : &seed) = mapping;
    return mapping;
}

void *__wrap_mremap(void *place, size_t size, size_t new_size, int flags)
{
    if (place != seed)
        return __real_mremap(place, size, new_size, flags);
    seed = NULL;
    errno = EINVAL;
    return MAP_FAILED;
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
