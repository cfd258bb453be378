#include "model/beats.h"

#include "model/record.h"
#include "model/usual.h"

/* A timer is light if it has less than this part of the task's total. */
enum { LIGHT_SHARE = 100 };

static bool lies_in_same_work(const telem_snapshot *life, uint64_t parent,
                              const telem_open_span *task)
{
    const telem_open_span *span;

    for (size_t i = 0; parent && (span = telem_snapshot_open_span(life, i)); i++)
        if (span->id == parent)
            return compare_texts(span->name, task->name) == 0;
    return false;
}

/* A light span inside the task, or inside one like it, is such as a token that it sends. */
static bool is_work(const telem_snapshot *life, const char *name, uint64_t parent,
                    const telem_open_span *task)
{
    if (is_named_for_beats(name))
        return false;
    /* An engine's steps serve many tasks at once, and so are light beside them. */
    if (is_named_for_step(name))
        return true;

    struct usual usual = usual_of(life, name);
    if (usual.count == 0 || usual.total_ns >= usual_of(life, task->name).total_ns / LIGHT_SHARE)
        return true;
    return lies_in_same_work(life, parent, task);
}

static uint64_t last_ended_work_ns(const telem_snapshot *life, const telem_thread *thread,
                                   const telem_open_span *task)
{
    for (size_t i = 0; i < thread->recent_count; i++) {
        const telem_recent_span *span = &thread->recent[i];

        if (is_work(life, span->name, span->parent, task))
            return span->end_ns;
    }
    /* Its ring may have had to give up its room. */
    return thread->before_recent_ns ? thread->before_recent_ns
                                    : known_or_zero(thread->last_record_ns);
}

uint64_t progress_without_beats_ns(const telem_snapshot *life, const telem_open_span *task)
{
    uint64_t now_ns = telem_snapshot_process(life, 0)->now_ns;
    uint64_t progress_ns = task->start_ns;
    const telem_thread *thread;
    const telem_open_span *span;

    for (size_t i = 0; (thread = telem_snapshot_thread(life, i)); i++) {
        uint64_t ended_ns = last_ended_work_ns(life, thread, task);

        if (ended_ns > progress_ns)
            progress_ns = ended_ns;
        if (thread->last_kernel && now_ns - thread->last_kernel_age_ns > progress_ns)
            progress_ns = now_ns - thread->last_kernel_age_ns;
    }
    /* One that lay in the task would have been taken for the task, so parents need no search. */
    for (size_t i = 0; (span = telem_snapshot_open_span(life, i)); i++)
        if (span->start_ns > progress_ns && is_work(life, span->name, 0, task))
            progress_ns = span->start_ns;
    return progress_ns;
}
