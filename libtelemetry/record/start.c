#include "start.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "clock.h"
#include "intern.h"
#include "job.h"
#include "name.h"
#include "private.h"
#include "registry.h"
#include "session.h"
#include "shm/forker.h"
#include "space.h"
#include "thread.h"

static struct process unstarted;
static struct process off = {.phase = PROCESS_FAILED, .status = -ECANCELED};
static struct process unmapped = {.phase = PROCESS_FAILED};
struct process *process_state = &unstarted;

static uint32_t generations;

/* The state lives in memory that a fork wipes, so even the lock has to be made first. */
static struct process *process_get(void)
{
    /* Acquire, and release below: whoever finds the pointer must find the memory mapped. */
    struct process *found = load_acquire(&process_state);

    if (found != &unstarted)
        return found;

    int saved_errno = errno;
    struct process *mapped = settings_off() ? NULL : private_map_wiped(sizeof *mapped);
    struct process *made = mapped;

    if (!made)
        made = settings_off() ? &off : &unmapped;
    if (made == &unmapped)
        store_relaxed(&unmapped.status, -errno);
    if (__atomic_compare_exchange_n(&process_state, &found, made, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE)) {
        found = made;
        if (made == &unmapped)
            job_count_failed(NULL);
    } else if (mapped) {
        private_unmap(mapped, sizeof *mapped);
    }
    if (found == &off)
        thread_switch_off();
    errno = saved_errno;
    return found;
}

static void publish_rank(struct shm_header *header, struct rank rank)
{
    store_relaxed(&header->world_size, rank.world_size);
    /* Release: a reader that sees the new rank must not find the old size. */
    store_release(&header->rank, rank.number + 1);
}

static int make_segment(struct process *process)
{
    struct settings *settings = &process->settings;

    *settings = settings_resolve();
    settings_remember(settings);
    job_join(&settings->options, true);
    add_relaxed(&generations, 1);
    process->generation = generations;
    clock_choose();

    int result = registry_prepare(process);

    if (result == 0)
        result = file_create(&process->file, &settings->options, job_turn_to_prune());
    if (result != 0)
        return result;

    struct shm_header *header = process->header = process->file.header;
    struct utsname system;

    process->top = sizeof *header;
    header->errors[SHM_ERROR_BAD_SETTING] = settings->bad_count;
    if (shm_forker_of(header->pid).pid || shm_is_spawned_worker())
        header->flags |= SHM_FLAG_FORKED;
    publish_rank(header, settings->rank);
    header->host = intern_copy(process, settings_host(&system));
    header->name = intern_copy(process, settings->name);
    if (settings->options.job)
        header->job = intern_copy(process, settings->options.job);
    if (!header->host || !header->name || (settings->options.job && !header->job) ||
        !session_add(process, NULL, header->start_ns)) {
        result = space_errno(process);
    } else {
        header->first_session = process->session;
        registry_place_inherited(process);
        result = file_publish(&process->file);
    }
    if (result != 0)
        file_abandon(&process->file);
    return result;
}

static const char *name_of(const struct process *process)
{
    /* Acquire: another thread may have just renamed it, and its bytes must be there. */
    const struct shm_string *name = space_at(process, load_acquire(&process->header->name));

    return name->bytes;
}

static void start_locked(struct process *process)
{
    if (process->phase != PROCESS_UNSTARTED)
        return;
    process->status = make_segment(process);
    if (process->status == 0) {
        job_count_published(&process->file.name);
        name_count_process(&process->file, name_of(process));
    } else {
        job_count_failed(&process->settings.options);
    }
    job_count_if_astray(&process->settings.options, &process->file.name);
    /* Release: a thread that finds the process running must find its segment. */
    store_release(&process->phase, process->status ? PROCESS_FAILED : PROCESS_RUNNING);
}

/* Acquire: the status must not be older than the phase. */
static bool has_failed(const struct process *process)
{
    return load_acquire(&process->phase) == PROCESS_FAILED;
}

COLD struct process *process_start(void)
{
    struct process *process = process_get();

    if (has_failed(process) || !process_lock(process))
        return NULL;
    start_locked(process);
    process_unlock(process);
    return has_failed(process) ? NULL : process;
}

bool process_has_recorded(void)
{
    return load_relaxed(&generations) != 0;
}

int telem_status(void)
{
    if (process_running())
        return 0;

    struct process *process = process_get();

    return has_failed(process) ? process->status : -EDEADLK;
}

static int init_running(struct process *process, const char *name, const telem_options *options)
{
    int result = settings_request_late(&process->settings, name, options);
    struct settings now = settings_resolve();

    if (result != 0 && result != -EALREADY)
        return result;
    store_relaxed(&process->settings.options.keep, now.options.keep);
    if (name && strcmp(now.name, name_of(process)) != 0) {
        shm_ref ref = intern_locked(process, now.name);

        if (!ref)
            return space_errno(process);
        /* Release: a reader that sees the name must find its bytes. */
        store_release(&process->header->name, ref);
        name_count_process(&process->file, now.name);
    }
    return result;
}

int telem_init(const char *name, const telem_options *options)
{
    struct process *process = process_get();
    int result;

    if (has_failed(process))
        return process == &off ? 0 : process->status;
    if (!process_lock(process))
        return -EDEADLK;
    if (process->phase == PROCESS_RUNNING) {
        result = init_running(process, name, options);
    } else if ((result = settings_request(name, options)) == 0) {
        start_locked(process);
        result = process->status;
    }
    process_unlock(process);
    return result;
}

int telem_set_rank(uint64_t rank, uint64_t world_size)
{
    struct process *process = process_get();

    if (has_failed(process))
        return process == &off ? 0 : process->status;
    if (!process_lock(process))
        return -EDEADLK;

    int result = settings_request_rank(rank, world_size);

    if (result == 0 && process->phase == PROCESS_RUNNING)
        publish_rank(process->header, settings_resolve().rank);
    process_unlock(process);
    return result;
}

int telem_session_begin(const char *label)
{
    struct process *process = process_running();

    if (!process)
        return process_status_unless_off();
    if (!process_lock(process))
        return -EDEADLK;

    bool added = session_add(process, label, telem_now_ns());
    int failure = space_errno(process);

    process_unlock(process);
    if (added)
        return 0;
    return label && strnlen(label, TELEM_MAX_STRING + 1) > TELEM_MAX_STRING ? -ENAMETOOLONG
                                                                            : failure;
}

/* A launcher that never records must still hand the ledger to workers that cannot open it. */
static void join_before_fork(void)
{
    if (job_is_joined() || !settings_name_job())
        return;

    struct process *process = process_get();

    if (load_relaxed(&process->phase) != PROCESS_UNSTARTED || !process_lock(process))
        return;
    if (process->phase == PROCESS_UNSTARTED) {
        struct settings settings = settings_resolve();

        job_join(&settings.options, true);
    }
    process_unlock(process);
}

/* The program may clear its environment or give up its user before it first records. */
__attribute__((constructor)) static void join_at_load(void)
{
    int saved_errno = errno;

    (void)pthread_atfork(join_before_fork, NULL, NULL);
    if (process_state == &unstarted && settings_name_job()) {
        struct settings settings = settings_resolve();

        settings_remember(&settings);
        job_join(&settings.options, false);
    }
    errno = saved_errno;
}

/* Takes no lock and unmaps nothing: other threads may be recording still. */
__attribute__((destructor)) static void process_exit(void)
{
    /* Acquire, both: as in process_running(). */
    struct process *process = load_acquire(&process_state);

    /* The child of a vfork shares this state, but the segment is its parent's. */
    if (load_acquire(&process->phase) != PROCESS_RUNNING ||
        process->header->pid != (uint32_t)getpid())
        return;

    telem_keep keep = load_relaxed(&process->settings.options.keep);
    bool changed = load_relaxed(&process->header->flags) & SHM_FLAG_CHANGED;

    /* Release: a reader that sees the exit must find all that this thread recorded. */
    store_release(&process->header->exit_ns, telem_now_ns());
    if (!process->header->job && keep != TELEM_KEEP_ALWAYS &&
        !(keep == TELEM_KEEP_CHANGED && changed))
        name_remove_at_exit(&process->file, name_of(process), keep != TELEM_KEEP_NEVER);
}
