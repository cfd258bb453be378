/*
 * qemu-user answers MADV_POPULATE_WRITE with success and does nothing, which leaves holes below the
 * high-water mark. This refuses it as an old kernel does, and the library falls back to
 * fallocate().
 */
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int madvise(void *addr, size_t len, int advice)
{
    if (advice != MADV_POPULATE_WRITE)
        return (int)syscall(SYS_madvise, addr, len, advice);
    errno = EINVAL;
    return -1;
}
