/*
 * A process that is followed, or the past of a job and rank.
 *
 * What is new is told from a mark: each member keeps the life that it had when the mark was set.
 * A member that is folded hands that on to its past, where its figures now are.
 */
#ifndef MODEL_MEMBER_H
#define MODEL_MEMBER_H

#include <telemetry/reader.h>

#include "base/list.h"

/* How the jobs of `telem run` are named. One that is run inside another is a part of it. */
#define JOB_RUN_PREFIX "run-"
/* After it comes the name that all hosts know the job by, if any: run-5f0c11aa@slurm-4242. */
#define JOB_LAUNCH_MARK '@'

enum mark {
    MARK_INTERVAL, /* the start of the interval that is under way */
    MARK_ZERO,     /* the point from which the user has chosen to count */
    MARK_COUNT
};

struct member {
    telem_snapshot *life;
    const telem_process *process; /* of `life` */
    char *group;                  /* by member_group_name() */
    bool listed;                  /* the reader still has it */
    bool of_ended_run;            /* its run has ended, and another has started since */
    bool is_superseded;           /* by a later run of its own group */
    bool is_dismissed; /* a worker that its pool has ended: see process_has_dismissed() */
    uint64_t seen_ns;  /* when it was last seen running, or first seen ended; a past: grown */
    uint64_t alive_ns; /* the latest moment at which it is known to have run */
    void *attachment;  /* for the follower's user */
    struct list marks[MARK_COUNT]; /* the snapshots that it counts from; none: from its start */

    /* The follower's bookkeeping. */
    bool was_listed;
    bool is_new;
    struct member *went_into; /* the past into which it has just been folded */
    bool awaits_past;         /* it was folded into a past that has yet to be read */
    bool has_news;            /* a past: it has gained a member that ran in this interval */
};

static inline bool member_runs(const struct member *member)
{
    return member->process->state == TELEM_STATE_RUNNING;
}

/* A worker that was dismissed is no death. */
static inline telem_state member_state(const struct member *member)
{
    return member->is_dismissed ? TELEM_STATE_EXITED : member->process->state;
}

static inline bool member_is_past(const struct member *member)
{
    return member->process->folded > 0;
}

/* "job:NAME"; without a job "ranks", or without a rank "name:NAME". free() it. */
char *member_group_name(const telem_process *process);

/* Whether it took the place of one that has ended: in its group, or in the next `telem run`. */
bool member_is_restart_of(const struct member *member, const struct member *ended);

/* A time of the process by its host's calendar. */
static inline uint64_t process_unix_ns(const telem_process *process, uint64_t time_ns)
{
    return process->start_unix_ns + (time_ns - process->start_ns);
}

/* Running ones first, oldest first; then ended ones, newest first. */
int member_compare(const struct member *left, const struct member *right);

/* Takes the snapshot over. */
void member_set_life(struct member *member, telem_snapshot *life, uint64_t now_ns);

/* Makes it count from its present life, or from its start. */
void member_set_mark(struct member *member, enum mark mark);
void member_clear_mark(struct member *member, enum mark mark);

/* For one that is first seen after the mark was set, at `mark_ns`. */
void member_join(struct member *member, enum mark mark, uint64_t mark_ns);

void member_hand_marks_to(struct member *member, struct member *past);

/* A process's life when the mark was set, or NULL if it counts from its start. */
const telem_snapshot *member_life_at(const struct member *member, enum mark mark);

/* Whether it may have recorded since the interval began. */
bool member_ran_in_interval(const struct member *member);

/* What these members have recorded since the mark, with so many processes missing. Free it. */
telem_snapshot *members_figures(struct member *const *members, size_t count, enum mark since,
                                uint64_t missing);

/* It has neither marks nor an attachment. */
struct member *member_copy(const struct member *member);
void member_free(struct member *member);

#endif
