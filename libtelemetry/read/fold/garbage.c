/* Giving back the room of ended processes. */
#include <stdlib.h>
#include <unistd.h>

#include "../attach/directory.h"
#include "../base/error.h"
#include "fold.h"
#include "shm/prune.h"

int telem_collect_garbage(const char *directory, uint64_t *freed_bytes, telem_error *error)
{
    char *path = directory_resolve(directory);
    struct shm_prune prune = {0};
    struct fold_result folded = {0};
    int fd = path ? directory_open(path, 0, error) : fail_memory(error);
    int status = fd < 0 && fd != -ENOENT ? fd : 0;

    if (fd >= 0) {
        status = shm_prune(fd, &prune);
        close(fd);
        errno = status ? -status : -prune.failure;
        if (errno)
            status = fail_system(error, "remove ended segments from", path);
        folded = fold_all_now(path);
    }
    free(path);
    if (freed_bytes)
        *freed_bytes = prune.removed_bytes + folded.removed_bytes;
    return status ? status : (int)(prune.removed_count + folded.removed_count);
}
