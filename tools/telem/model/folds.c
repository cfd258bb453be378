#include "model/folds.h"

#include <string.h>

struct grown_past {
    const telem_process *listed;
    struct member *member;
    uint64_t untraced; /* of the processes that it gained, those that no member accounts for */
    bool has_news;     /* one that is accounted for ran in this interval */
};

void folds_add(struct folds *folds, const telem_process *listed, struct member *member,
               uint64_t gained)
{
    folds->pasts =
        memory_reserve(folds->pasts, &folds->capacity, folds->count + 1, sizeof(*folds->pasts));
    folds->pasts[folds->count++] =
        (struct grown_past){.listed = listed, .member = member, .untraced = gained};
}

static bool may_have_been_folded(const struct member *member)
{
    return member->was_listed && !member->listed && member->process->job;
}

static uint64_t processes_in(const struct member *member)
{
    return member_is_past(member) ? member->process->folded : 1;
}

static void trace_to(struct grown_past *past, struct member *member)
{
    uint64_t count = processes_in(member);

    member->went_into = past->member;
    member->awaits_past = !past->member;
    past->untraced -= count < past->untraced ? count : past->untraced;
    past->has_news |= member_ran_in_interval(member);
}

/* That of its job and rank. If it ran on, it may have set another rank. */
static struct grown_past *own_past(const struct folds *folds, const telem_process *process)
{
    struct grown_past *other = NULL;

    for (size_t i = 0; i < folds->count; i++) {
        const telem_process *past = folds->pasts[i].listed;

        if (past->joined.source != process->joined.source)
            continue;
        if (!past->job || strcmp(past->job, process->job) != 0)
            continue;
        if (past->rank == process->rank)
            return &folds->pasts[i];
        if (process->state == TELEM_STATE_RUNNING && folds->pasts[i].untraced)
            other = &folds->pasts[i];
    }
    return other;
}

void folds_trace(struct folds *folds, struct member *const *members, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        members[i]->awaits_past = false;
        if (!may_have_been_folded(members[i]))
            continue;

        struct grown_past *past = own_past(folds, members[i]->process);
        if (past)
            trace_to(past, members[i]);
    }
}

void folds_finish(struct folds *folds)
{
    for (size_t i = 0; i < folds->count; i++) {
        const struct grown_past *past = &folds->pasts[i];

        if (!past->member)
            continue;
        past->member->has_news |= past->has_news || past->untraced > 0;
        /* A past that gained only what earlier intervals had is no part of this one. */
        if (!past->member->has_news)
            member_set_mark(past->member, MARK_INTERVAL);
    }
    free(folds->pasts);
    *folds = (struct folds){0};
}
