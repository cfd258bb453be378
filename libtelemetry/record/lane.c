#include "lane.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <urcu/compiler.h>

#include "cells.h"
#include "intern.h"
#include "loans.h"
#include "private.h"
#include "shm/breakdown.h"
#include "space.h"
#include "start.h"
#include "writer.h"

static THREAD_LOCAL bool has_ended;
static THREAD_LOCAL uint32_t refused_in; /* a generation of the process */

static pthread_key_t exit_key;
static bool has_exit_key;

static void publish_comm(struct shm_lane *lane)
{
    uint64_t comm[SHM_COMM_WORDS] = {0};

    (void)prctl(PR_GET_NAME, comm);
    for (size_t i = 0; i < SHM_COMM_WORDS; i++)
        store_relaxed(&lane->comm[i], comm[i]);
}

static void record_name(struct thread *thread, uint32_t tid, const char *name)
{
    struct writer writer;

    if (!writer_begin(&writer, thread->process, thread))
        return;
    writer.head.origin = shm_origin(tid, shm_origin_session(writer.head.origin));
    writer_text(&writer, SHM_KEY_LABEL, name);
    if (writer_commit(&writer, SHM_RECORD_THREAD, 0, 0))
        shm_ring_add_extras(&thread->lane->records, 1);
}

/*
 * The lane's next owner will overwrite the name, so it follows the thread's records into the ring.
 */
static void leave_name(struct thread *thread)
{
    struct shm_lane *lane = thread->lane;
    /* Acquire: another thread may have given the name, and its bytes must be there. */
    shm_ref given = load_acquire(&lane->name);
    char comm[sizeof lane->comm + 1] = "";

    publish_comm(lane);
    memcpy(comm, lane->comm, sizeof lane->comm);
    record_name(thread, lane->tid,
                given ? ((struct shm_string *)space_at(thread->process, given))->bytes : comm);
}

static void release_lane(void *round)
{
    struct thread *thread = thread_current();

    /* The program's own destructors may record, so wait for their first round to be over. */
    if (round == &exit_key && pthread_setspecific(exit_key, &has_exit_key) == 0)
        return;
    /* In the child of a fork, the key can outlive the lane that it was set for. */
    if (!thread->lane)
        return;
    if (thread->records.words)
        leave_name(thread);
    for (; thread->top != thread->bottom; thread->top--)
        shm_slot_close(&thread->top->slot);
    thread->bottom->cells.row.inner_path = 0;
    thread->spans_too_deep = 0;
    has_ended = true;
    thread_leave_lane();
    /* A signal handler must not add to a cell of a lane that another thread has by now. */
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    /* Release: the next owner must find all that this one wrote. */
    store_release(&thread->lane->tid, 0);
    cds_lfs_push(&thread->process->free_threads, &thread->free_node);
}

static struct thread *make_thread(struct process *process)
{
    size_t lane_bytes = sizeof(struct shm_lane) + sizeof(struct shm_breakdown_cell);
    size_t cell_count = process->settings.options.max_metrics + 1;
    size_t bytes = sizeof(struct thread) + cell_count * sizeof(void *);

    if (process->thread_count >= process->settings.options.max_threads) {
        process_error(process, SHM_ERROR_TOO_MANY_THREADS);
        return NULL;
    }

    struct thread *thread = private_map_wiped(bytes);

    if (!thread) {
        process_error(process, SHM_ERROR_NO_MEMORY);
        return NULL;
    }
    if (!(thread->lane = space_alloc(process, lane_bytes, SHM_CACHE_LINE))) {
        private_unmap(thread, bytes);
        return NULL;
    }
    thread->process = process;
    thread->header = process->header;
    thread->unseen_cell = thread_ref(thread, thread->lane + 1);
    thread->scan_of_one = cells_scan_bits(1);
    thread->token_base = (uint64_t)process->generation << 32;
    thread->launches = (struct own_ring){&thread->lane->launches, .lack = LACKS_LAUNCH_RING};
    thread->records = (struct own_ring){&thread->lane->records, .lack = LACKS_RECORD_RING};
    thread->last_span_id = process->thread_count++;
    thread->last_entry_id = FIRST_ENTRY_ID + thread->last_span_id;
    thread->no_stack.cells.timer = &cells_none;
    thread->top = thread->bottom = thread->limit = &thread->no_stack;
    thread->next = process->threads;
    process->threads = thread;
    thread->lane->launches.head = shm_pair_of(0, 0);
    thread->lane->records.head = shm_pair_of(0, 0);
    *cells_pair(thread->segment, thread->unseen_cell) = shm_pair_of(0, 0);
    thread->lane->next = process->header->lanes;
    /* Release: a reader that sees the lane must find its link. */
    store_release(&process->header->lanes, space_ref(process, thread->lane));
    return thread;
}

static struct thread *adopt_locked(struct process *process)
{
    if (!has_exit_key)
        has_exit_key = pthread_key_create(&exit_key, release_lane) == 0;
    if (!has_exit_key || pthread_setspecific(exit_key, &exit_key) != 0) {
        process_error(process, SHM_ERROR_NO_MEMORY);
        return NULL;
    }

    struct cds_lfs_node *free_node = __cds_lfs_pop(&process->free_threads);
    struct thread *thread =
        free_node ? caa_container_of(free_node, struct thread, free_node) : make_thread(process);

    if (!thread)
        return NULL;

    uint32_t tid = (uint32_t)syscall(SYS_gettid);
    struct shm_lane *lane = thread->lane;

    /* Acquire: pairs with release_lane(), or the cells could be stale. */
    (void)load_acquire(&lane->tid);
    thread->lacks &= LACKS_LAUNCH_RING;
    thread->label_words = 0;
    thread->has_no_loans = true;
    store_relaxed(&thread->origin, shm_origin(tid, process->session));
    store_relaxed(&lane->name, 0);
    store_relaxed(&lane->submitted_kernel, 0);
    publish_comm(lane);
    /* Release: a reader that sees the new owner must not find the old one's name. */
    store_release(&lane->tid, tid);
    telem_cells_v2 = thread_cells(thread);
    return thread;
}

static COLD struct thread *adopt(struct process *process)
{
    if (has_ended) {
        process_error(process, SHM_ERROR_THREAD_ENDED);
        return NULL;
    }
    /* A thread that was refused takes the lock again only for a lane that has come free. */
    if (refused_in == process->generation && cds_lfs_empty(&process->free_threads))
        return NULL;
    if (!process_lock(process))
        return NULL;

    struct thread *thread = adopt_locked(process);

    if (!thread)
        refused_in = process->generation;
    process_unlock(process);
    if (thread)
        loans_borrow_inherited(thread);
    return thread;
}

struct thread *lane_prepare(struct process *process)
{
    struct thread *thread = thread_current();

    return thread->lane ? loans_end(thread) : adopt(process);
}

static bool name_owner(struct process *process, uint32_t tid, const char *name)
{
    struct thread *thread = process->threads;

    while (thread && load_relaxed(&thread->lane->tid) != tid)
        thread = thread->next;

    shm_ref ref = thread ? intern_locked(process, name) : 0;

    /* Release: a reader that sees the name must find its bytes. */
    if (ref)
        store_release(&thread->lane->name, ref);
    return thread != NULL;
}

void telem_thread_name(uint32_t tid, const char *name)
{
    struct process *process = process_running();
    struct thread *thread = process ? thread_with_lane(process) : NULL;

    if (process && !name)
        process_error(process, SHM_ERROR_BAD_ARGUMENT);
    if (!thread || !name || !process_lock(process))
        return;

    bool has_lane = name_owner(process, tid ? tid : thread->lane->tid, name);

    process_unlock(process);
    if (!has_lane)
        record_name(thread, tid, name);
}
