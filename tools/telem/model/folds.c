#include "model/folds.h"

void folds_add(struct folds *folds, const telem_process *listed, struct member *member,
               uint64_t gained)
{
    size_t count = folds->members.count;

    folds->pasts = memory_reserve(folds->pasts, &folds->capacity, count + 1, sizeof(*folds->pasts));
    folds->pasts[count] = (struct grown_past){.process = listed, .untraced = gained};
    list_add(&folds->members, member);
}

static void move_into(struct member *member, struct member *past)
{
    member->went_into = past;
    member->awaits_past = !past;
    if (past)
        past->has_news |= member_ran_in_interval(member);
}

void folds_trace(struct folds *folds, struct member *const *members, size_t count)
{
    struct list departed = {0};

    for (size_t i = 0; i < count; i++) {
        members[i]->awaits_past = false;
        if (members[i]->was_listed && !members[i]->listed)
            list_add(&departed, members[i]);
    }
    if (departed.count == 0)
        return;

    struct departure *departures = memory_zeroed(departed.count, sizeof(*departures));
    for (size_t i = 0; i < departed.count; i++) {
        const struct member *member = departed.at[i];

        departures[i].process = member->process;
    }
    grown_pasts_trace(folds->pasts, folds->members.count, departures, departed.count);
    for (size_t i = 0; i < departed.count; i++) {
        if (departures[i].past)
            move_into(departed.at[i], folds->members.at[departures[i].past - folds->pasts]);
    }
    free(departures);
    free(departed.at);
}

void folds_finish(struct folds *folds)
{
    for (size_t i = 0; i < folds->members.count; i++) {
        struct member *past = folds->members.at[i];

        if (!past)
            continue;
        past->has_news |= folds->pasts[i].untraced > 0;
        /* A past that gained only what earlier intervals had is no part of this one. */
        if (!past->has_news)
            member_set_mark(past, MARK_INTERVAL);
    }
    free(folds->pasts);
    free(folds->members.at);
    *folds = (struct folds){0};
}
