#include "model/processes.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/record.h"

static int by_rank(const void *left_index, const void *right_index, void *reader)
{
    const telem_process *left = telem_reader_process(reader, *(const size_t *)left_index);
    const telem_process *right = telem_reader_process(reader, *(const size_t *)right_index);
    int order = (left->rank != TELEM_UNKNOWN) - (right->rank != TELEM_UNKNOWN);

    if (!order && left->rank != TELEM_UNKNOWN)
        order = strcmp(left->job ? left->job : "", right->job ? right->job : "");
    if (!order)
        order = compare_numbers(left->rank, right->rank);
    return order ? order
                 : compare_numbers(*(const size_t *)left_index, *(const size_t *)right_index);
}

size_t *processes_by_rank(const telem_reader *reader, size_t *count)
{
    for (*count = 0; telem_reader_process(reader, *count);)
        ++*count;

    size_t *indexes = memory_zeroed(*count, sizeof *indexes);
    for (size_t i = 0; i < *count; i++)
        indexes[i] = i;
    qsort_r(indexes, *count, sizeof *indexes, by_rank, (void *)reader);
    return indexes;
}

const telem_process *process_of(const telem_snapshot *snapshot, const char *id, uint32_t pid)
{
    for (size_t i = telem_snapshot_summary(snapshot)->process_count; i-- > 0;) {
        const telem_process *process = telem_snapshot_process(snapshot, i);

        if (process->pid == pid && (!id || (process->id && strcmp(process->id, id) == 0)))
            return process;
    }
    return NULL;
}

int processes_compare_jobs(const telem_process *left, const telem_process *right)
{
    /* Joined copies are one job, whatever each host calls it. */
    if (left->joined.source || right->joined.source)
        return (left->joined.source != 0) - (right->joined.source != 0);
    if (left->job || right->job)
        return compare_texts(left->job, right->job);
    if (left->rank != TELEM_UNKNOWN || right->rank != TELEM_UNKNOWN)
        return (left->rank != TELEM_UNKNOWN) - (right->rank != TELEM_UNKNOWN);
    return compare_texts(left->name, right->name);
}

uint64_t process_alive_ns(const telem_process *process)
{
    if (process->state == TELEM_STATE_RUNNING)
        return UINT64_MAX;
    if (process->state == TELEM_STATE_EXITED)
        return process->now_ns;
    return process->last_record_ns == TELEM_UNKNOWN ? process->start_ns : process->last_record_ns;
}

static bool died_without_cause(const telem_process *process)
{
    return process->state == TELEM_STATE_DEAD && !process->failure.exception;
}

bool process_has_dismissed(const telem_process *parent, const telem_process *worker)
{
    if (!died_without_cause(worker) || parent->rank != worker->rank)
        return false;
    if (worker->forked && worker->rank == TELEM_UNKNOWN)
        return true;
    if (parent->state == TELEM_STATE_DEAD || parent->folded || parent->start_ns >= worker->start_ns)
        return false;
    return process_alive_ns(parent) > process_alive_ns(worker) &&
           parent->joined.source == worker->joined.source &&
           compare_texts(parent->job, worker->job) == 0 &&
           compare_texts(parent->name, worker->name) == 0;
}

bool process_is_dismissed(const telem_snapshot *snapshot, const telem_process *worker)
{
    const telem_process *parent;

    if (!died_without_cause(worker))
        return false;
    for (size_t i = 0; (parent = telem_snapshot_process(snapshot, i)); i++)
        if (process_has_dismissed(parent, worker))
            return true;
    return false;
}
