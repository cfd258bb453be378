/* The process's own state: its segment and its lock. The child of any fork finds it zeroed. */
#ifndef RECORD_PROCESS_H
#define RECORD_PROCESS_H

#include <pthread.h>
#include <urcu/lfstack.h>

#include "file.h"
#include "settings.h"
#include "shm/order.h"
#include "shm/segment.h"

#define HIDDEN __attribute__((visibility("hidden")))
#define COLD __attribute__((cold, noinline))
#define NOINLINE __attribute__((noinline))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* Whether the program began this struct from its _INIT, without which its zeros would mislead. */
#define IS_INITIALISED(given) ((given) && (given)->size == sizeof *(given))

enum process_phase { PROCESS_UNSTARTED, PROCESS_RUNNING, PROCESS_FAILED };

struct process {
    /* Read without the lock. */
    uint32_t phase;
    int status;
    uint32_t generation; /* differs from that of every ancestor */
    uint8_t refusal;     /* enum shm_error; see space_refuse_names() */
    bool lacks_storages;
    struct shm_header *header;
    struct shm_metric **descriptors; /* by id; a larger table replaces it */
    struct storages *storages[2];    /* a small table, and a large one */
    struct row_index *row_index;
    uint64_t refusing_until_ns;

    /* The lock covers the rest. Only first uses and registrations take it. */
    _Alignas(SHM_CACHE_LINE) pthread_mutex_t lock;
    int holder_errno;
    int holder_cancel_state;
    struct settings settings;
    uint64_t top;      /* the segment's first free byte */
    int space_failure; /* see space_errno() */
    char *private_next;
    size_t private_left;
    uint32_t placed_metrics;
    uint32_t descriptor_room;
    uint32_t session;
    struct thread *threads;
    struct __cds_lfs_stack free_threads; /* which is pushed to without it */
    uint32_t thread_count;
    struct row_shares *row_shares;
    struct file file;
    shm_ref *sites; /* their strings, by number, or NULL; it is read without the lock too */
};

/* The enum shm_error that this thread counted last. */
extern HIDDEN THREAD_LOCAL uint8_t process_last_error;

/*
 * Also shields errno and holds off cancellation. False, at once and with the error counted, if this
 * thread holds the lock already, as when an allocator that the library calls records.
 */
bool process_lock(struct process *process);
void process_unlock(struct process *process);

/* Zeroed private memory that is never freed and that a child inherits; or NULL. Needs the lock. */
void *process_alloc(struct process *process, size_t bytes);

static inline void process_error(struct process *process, enum shm_error cause)
{
    process_last_error = (uint8_t)cause;
    add_relaxed(&process->header->errors[cause], 1);
}

static inline void process_drop_sample(struct process *process)
{
    add_relaxed(&process->header->dropped_samples, 1);
}

static inline void process_set_flag(struct process *process, enum shm_flag flag)
{
    if (!(load_relaxed(&process->header->flags) & flag))
        __atomic_fetch_or(&process->header->flags, flag, __ATOMIC_RELAXED);
}

#endif
