#include "text/verdict_clauses.h"

#include <inttypes.h>
#include <string.h>

#include "model/usual.h"
#include "text/failure.h"
#include "text/names.h"
#include "text/rank_set.h"
#include "text/units.h"

/* Those of the first few groups, and of the last. */
enum { MOST_GROUPS = 4 };

#define WORLD_GROUP "0"

/* Takes the text over. */
static void finish(struct list *clauses, struct text *clause)
{
    list_add(clauses, clause->data);
    *clause = (struct text){0};
}

static void add_site(struct text *out, const char *site)
{
    if (site)
        text_format(out, ", at %s", site);
}

static void add_between_spans(struct text *out, const struct position *position)
{
    if (position->age_ns == TELEM_UNKNOWN) {
        text_add(out, " yet to begin a span");
        return;
    }
    text_format(out, " idle for %s", units_age(position->age_ns).text);
    if (position->last_span)
        text_format(out, ", after %s", position->last_span);
}

/* " in step > load for 14 s, usually 5 ms, at train.py:40" */
static void add_standing(struct text *out, const struct position *position, bool tells_usual)
{
    if (!position->span) {
        add_between_spans(out, position);
        return;
    }
    text_add(out, " in ");
    position_path(out, position);
    text_format(out, " for %s", units_age(position->elapsed_ns).text);
    if (!position->loops && position->age_ns < position->elapsed_ns &&
        position->elapsed_ns - position->age_ns >= stall_after_ns())
        text_format(out, ", the last %s without progress", units_age(position->age_ns).text);
    if (tells_usual && position->usual_ns == TELEM_UNKNOWN)
        text_add(out, ", for the first time");
    else if (tells_usual)
        text_format(out, ", usually %s", units_duration(position->usual_ns).text);
    add_site(out, position_site(position));
}

/* Outside any span, a worker's _exit() cannot be told from its death. */
static const char *verb_of_end(const struct position *position, bool is_grave)
{
    if (position->process->state != TELEM_STATE_DEAD)
        return " exited";
    if (is_grave || position->span)
        return " died";
    return position->process->forked ? " ended" : " died";
}

/* A killed process does not record when it died, so no time is given. */
static void add_end(struct text *out, const struct position *position, bool is_grave)
{
    const telem_process *process = position->process;

    if (process->failure.exception) {
        text_add(out, " failed with ");
        failure_spell(out, &process->failure);
        return;
    }
    text_add(out, verb_of_end(position, is_grave));
    if (position->span) {
        text_add(out, " in ");
        position_path(out, position);
        add_site(out, position_site(position));
    } else if (process->state == TELEM_STATE_DEAD && position->last_span) {
        text_format(out, " after %s", position->last_span);
    }
}

static void add_first_failure(struct text *out, const struct rank_group *group)
{
    const telem_process *first = group->first->process;
    size_t others = group->ranks.processes.count - 1;

    name_briefly(out, first);
    text_add(out, " failed first with ");
    failure_spell(out, &first->failure);
    if (others > 0)
        text_format(out, "; %s more did likewise", units_count(others).text);
}

static void add_silence(struct text *out, const struct rank_group *group, bool is_one)
{
    text_format(out, " %s been silent for %s", is_one ? "has" : "have",
                units_age(group->first->process->joined.silent_ns).text);
    if (group->first->span) {
        text_add(out, ", last seen in ");
        position_path(out, group->first);
    }
}

static void add_moving(struct text *out, const struct rank_group *group, bool is_one)
{
    const char *outermost = group->first->span ? position_name(group->first, 0) : NULL;

    text_add(out, is_one ? " moves on" : " move on");
    if (group->ranks.processes.count == 1 && outermost)
        text_format(out, " in %s", outermost);
}

/* The last group is counted, and if there are others it waits for them. These are named. */
static void add_group(struct text *out, const struct job_verdict *verdict, size_t index)
{
    const struct rank_group *group = verdict->groups.at[index];
    size_t count = group->ranks.processes.count;
    bool is_last = index + 1 == verdict->groups.count;
    bool is_counted = is_last && group->kind != GROUP_SILENT;
    bool is_one = is_counted ? count == 1 : ranks_are_one(&group->ranks);
    bool waits = is_last && index > 0 && group->first->span;

    if (index == 0 && group->has_first_failure && (count > 1 || verdict->groups.count > 1)) {
        add_first_failure(out, group);
        return;
    }
    if (is_counted)
        name_rank_count(out, &group->ranks);
    else
        name_ranks(out, &group->ranks);

    if (group->kind == GROUP_SILENT) {
        add_silence(out, group, is_one);
    } else if (group->kind == GROUP_MOVING) {
        add_moving(out, group, is_one);
    } else if (group->kind == GROUP_LOOPING) {
        text_add(out, is_one ? " is busy" : " are busy");
        add_standing(out, group->first, true);
    } else if (group->kind != GROUP_STILL) {
        text_add(out, group->has_stopped_first ? " stopped first, and" : "");
        add_end(out, group->first, verdict->finding <= JOB_STALLED);
    } else {
        text_add(out, is_one ? " is" : waits ? " wait" : " are");
        add_standing(out, group->first, !waits || verdict->finding == JOB_STANDS);
    }
}

static void add_worker(struct text *out, const struct position *worker)
{
    text_format(out, "its worker (pid %" PRIu32 ")", worker->process->pid);
    if (worker->process->state == TELEM_STATE_RUNNING) {
        text_add(out, " is");
        add_standing(out, worker, true);
    } else {
        add_end(out, worker, true);
    }
}

static void add_rest(struct text *out, const struct job_verdict *verdict)
{
    size_t rest = 0;

    for (size_t i = MOST_GROUPS - 1; i + 1 < verdict->groups.count; i++)
        rest += ((const struct rank_group *)verdict->groups.at[i])->ranks.processes.count;
    if (rest > 0)
        text_format(out, "; %s more elsewhere", units_count(rest).text);
    if (verdict->unseen_count > 0 && verdict->finding != JOB_IDLE)
        text_format(out, "; %s more %s not seen here", units_count(verdict->unseen_count).text,
                    PLURAL(verdict->unseen_count, "rank is", "ranks are"));
}

static void add_places(struct list *places, const struct job_verdict *verdict)
{
    struct text clause = {0};

    for (size_t i = 0; i < verdict->groups.count; i++) {
        bool is_last = i + 1 == verdict->groups.count;

        if (!is_last && i >= MOST_GROUPS - 1)
            continue;
        add_group(&clause, verdict, i);
        if (i == 0 && verdict->worker) {
            finish(places, &clause);
            add_worker(&clause, verdict->worker);
        }
        if (is_last)
            add_rest(&clause, verdict);
        finish(places, &clause);
    }
}

static void add_collective(struct text *out, const struct held_collective *held)
{
    const char *has = ranks_are_one(&held->absent) ? "has" : "have";

    name_ranks(out, &held->absent);
    text_format(out, " %s not entered %s %s", held->still_waits ? has : "had", held->name,
                units_count(held->number).text);
    if (strcmp(held->group, WORLD_GROUP) != 0)
        text_format(out, " of group %s", held->group);
    if (held->waiting + held->absent.processes.count < held->group_size)
        text_format(out, "; %s of the others", units_count(held->waiting).text);
    else if (held->waiting > 1)
        text_format(out, "; the other %s", units_count(held->waiting).text);
    else
        text_add(out, "; the other");
    text_format(out, " %s in it",
                held->still_waits ? PLURAL(held->waiting, "waits", "wait") : "waited");
}

static void add_stuck(struct text *out, const struct job_verdict *verdict)
{
    text_add(out, verdict->stuck.span->detached ? "a task of " : "a thread of ");
    name_ranks(out, &verdict->stuck_rank);
    text_add(out, " is");
    add_standing(out, &verdict->stuck, true);
}

static void add_slow(struct text *out, const struct job_verdict *verdict)
{
    const struct spread *slow = verdict->slow;
    const char *is = ranks_are_one(&slow->outliers) ? "is" : "are";
    const char *was = ranks_are_one(&slow->outliers) ? "was" : "were";

    name_ranks(out, &slow->outliers);
    text_format(out, " %s slow in ", verdict->is_running ? is : was);
    name_metric(out, slow->timer);
    text_format(out, ": %s%s against %s", slow->outliers.processes.count > 1 ? "up to " : "",
                units_duration(slow->outlier_ns).text, units_duration(slow->median_ns).text);
    add_site(out, verdict->slow_site);
}

struct clauses clauses_of(const struct job_verdict *verdict)
{
    struct clauses clauses = {0};
    struct text clause = {0};

    add_places(&clauses.places, verdict);
    if (verdict->collective.name) {
        add_collective(&clause, &verdict->collective);
        finish(&clauses.notes, &clause);
    }
    if (verdict->stuck.span) {
        add_stuck(&clause, verdict);
        finish(&clauses.notes, &clause);
    }
    if (verdict->slow && verdict->finding > JOB_STALLED) {
        add_slow(&clause, verdict);
        finish(&clauses.notes, &clause);
    }
    return clauses;
}

void clauses_free(struct clauses *clauses)
{
    list_free_all(&clauses->places);
    list_free_all(&clauses->notes);
}
