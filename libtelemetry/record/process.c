#include "process.h"

#include <errno.h>

#include "private.h"

#define BLOCK_BYTES ((size_t)64 * 1024)

static THREAD_LOCAL bool holds_lock;
THREAD_LOCAL uint8_t process_last_error;

bool process_lock(struct process *process)
{
    int saved_errno = errno;
    int cancel_state;

    if (holds_lock) {
        if (process->phase == PROCESS_RUNNING)
            process_error(process, SHM_ERROR_REENTERED);
        return false;
    }
    holds_lock = true;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&process->lock);
    process->holder_errno = saved_errno;
    process->holder_cancel_state = cancel_state;
    return true;
}

void process_unlock(struct process *process)
{
    int saved_errno = process->holder_errno;
    int cancel_state = process->holder_cancel_state;

    pthread_mutex_unlock(&process->lock);
    holds_lock = false;
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

void *process_alloc(struct process *process, size_t bytes)
{
    bytes = shm_words(bytes) * SHM_WORD;
    if (bytes > process->private_left) {
        size_t block = bytes > BLOCK_BYTES ? bytes : BLOCK_BYTES;
        char *memory = private_map(block);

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
