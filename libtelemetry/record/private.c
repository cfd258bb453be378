#include "private.h"

#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>

#include "shm/order.h"

#define SPARSE_BYTES ((size_t)256 * 1024)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

/* Memory that the child of a fork has to wipe by itself. The list only grows. */
struct to_wipe {
    struct to_wipe *next;
    void *memory; /* NULL once it is unmapped */
    size_t bytes;
};

static struct to_wipe *all_to_wipe;

void *private_map_unlocked(size_t bytes, int protection, int flags, int fd)
{
    void *memory = mmap(NULL, bytes, protection, flags, fd, 0);

    if (memory != MAP_FAILED) {
        (void)munlock(memory, bytes);
        return memory;
    }
    /* Past the limit of locked memory. A page that is unlocked stays so as it grows. */
    if (errno != EAGAIN || (memory = mmap(NULL, 1, protection, flags, fd, 0)) == MAP_FAILED)
        return NULL;
    (void)munlock(memory, 1);

    void *grown = mremap(memory, 1, bytes, MREMAP_MAYMOVE);

    if (grown != MAP_FAILED)
        return grown;
    (void)munmap(memory, 1);
    return NULL;
}

void *private_map(size_t bytes)
{
    return private_map_unlocked(bytes, PROT_READ | PROT_WRITE, ANONYMOUS, -1);
}

static void wipe_in_child(void)
{
    int saved_errno = errno;

    for (const struct to_wipe *each = all_to_wipe; each; each = each->next) {
        if (each->memory && madvise(each->memory, each->bytes, MADV_DONTNEED) != 0)
            (void)mmap(each->memory, each->bytes, PROT_READ | PROT_WRITE, ANONYMOUS | MAP_FIXED, -1,
                       0);
    }
    errno = saved_errno;
}

/* At load, so that it comes before the program's own handlers, which may record. */
__attribute__((constructor)) static void watch_forks(void)
{
    (void)pthread_atfork(NULL, NULL, wipe_in_child);
}

static bool wipe_by_handler(void *memory, size_t bytes)
{
    struct to_wipe *added = private_map(sizeof *added);

    if (!added)
        return false;
    *added = (struct to_wipe){load_relaxed(&all_to_wipe), memory, bytes};
    /* Release: a child forked just now must not find the entry half made. */
    while (!__atomic_compare_exchange_n(&all_to_wipe, &added->next, added, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        ;
    return true;
}

bool private_forks_wipe(void)
{
    return !load_relaxed(&all_to_wipe);
}

void *private_map_wiped(size_t bytes)
{
    void *memory = private_map(bytes);

    if (!memory)
        return NULL;
    if (madvise(memory, bytes, MADV_WIPEONFORK) != 0 && !wipe_by_handler(memory, bytes)) {
        private_unmap(memory, bytes);
        return NULL;
    }
    /* These tables are sparse: a huge page would make each cost megabytes. */
    if (bytes > SPARSE_BYTES)
        (void)madvise(memory, bytes, MADV_NOHUGEPAGE);
    return memory;
}

void private_unmap(void *memory, size_t bytes)
{
    /* Acquire: pairs with wipe_by_handler(). */
    for (struct to_wipe *each = load_acquire(&all_to_wipe); each; each = each->next) {
        if (load_relaxed(&each->memory) == memory)
            store_relaxed(&each->memory, NULL);
    }
    (void)munmap(memory, bytes);
}
