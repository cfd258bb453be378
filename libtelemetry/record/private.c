#include "private.h"

#include <sys/mman.h>

#include "process.h"

#define BLOCK_BYTES ((size_t)256 * 1024)

static void *map(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    return memory == MAP_FAILED ? NULL : memory;
}

void *private_map_wiped(size_t bytes)
{
    void *memory = map(bytes);

    if (!memory)
        return NULL;
    if (madvise(memory, bytes, MADV_WIPEONFORK) != 0) {
        private_unmap(memory, bytes);
        return NULL;
    }
    /* These tables are sparse: a huge page would make each cost megabytes. */
    if (bytes > BLOCK_BYTES)
        (void)madvise(memory, bytes, MADV_NOHUGEPAGE);
    return memory;
}

void private_unmap(void *memory, size_t bytes)
{
    (void)munmap(memory, bytes);
}

void *private_alloc(struct process *process, size_t bytes)
{
    bytes = shm_words(bytes) * SHM_WORD;
    if (bytes > process->private_left) {
        size_t block = bytes > BLOCK_BYTES ? bytes : BLOCK_BYTES;
        char *memory = map(block);

        if (!memory) {
            process_error(process, SHM_ERROR_NO_MEMORY);
            return NULL;
        }
        process->private_next = memory;
        process->private_left = block;
    }
    process->private_next += bytes;
    process->private_left -= bytes;
    return process->private_next - bytes;
}
