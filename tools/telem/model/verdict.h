/* Each job's verdict: who failed first, whether it has stalled, where it stands, who is slow. */
#ifndef MODEL_VERDICT_H
#define MODEL_VERDICT_H

#include "model/collectives.h"
#include "model/groups.h"
#include "model/spread.h"

/* The gravest first. */
enum job_finding {
    JOB_FAILED,  /* a rank ended with an exception, or died inside a span */
    JOB_STALLED, /* for another reason */
    JOB_SILENT,  /* a host has stopped renewing its copy */
    JOB_STANDS,  /* a rank has stood in a span for a while, as healthy ones do too */
    JOB_IDLE,    /* all stand between spans */
    JOB_ADVANCES /* or it has ended well */
};

struct job_verdict {
    char *name; /* such as job:llama */
    enum job_finding finding;
    uint64_t stalled_ns; /* 0 unless it has stalled, which is the one alarm; a failed job can too */
    bool is_running;
    size_t rank_count;
    uint64_t unseen_count;             /* ranks of its world that the target lacks */
    struct list groups;                /* as groups_of() gives them; none if it advances */
    const struct position *worker;     /* in a stall, a helper of the first group's; or NULL */
    struct held_collective collective; /* of a job that has stalled or failed */
    struct position stuck;             /* in a job that has not; as position_of_stuck() */
    struct rank_set stuck_rank;
    struct spreads spreads;
    const struct spread *slow; /* of those, the one that names its slow ranks; or NULL */
    char *slow_site;           /* where the slowest of them spends that time; or NULL */
};

struct verdicts {
    struct job_verdict *at; /* stalled jobs first, then running ones, each by finding */
    size_t count;
    const struct spread *spreads; /* of the largest job, a running one if there is any */
    size_t spread_count;
    const char *spreads_job; /* its name */
    struct position *positions;
    telem_snapshot **taken; /* by verdicts_take(), of the window; ends with NULL */
    struct list lives;      /* also taken, where the window has been reset */
};

/*
 * Each snapshot is of one process's whole life, and must outlive the result. A job's past is passed
 * over. `narrow` may be NULL.
 */
struct verdicts verdicts_of(const telem_snapshot *const *lives, size_t count,
                            spread_narrower *narrow, void *context);

/*
 * The same for the reader's processes, with the spreads of a window. Those that cannot be read are
 * left out.
 */
struct verdicts verdicts_take(telem_reader *reader, const char *window);

/* The longest for which one of the jobs has stalled; 0 if none has. */
uint64_t verdicts_stalled_ns(const struct verdicts *verdicts);

/* Whether one of them names an exception. */
bool verdicts_tell_failure(const struct verdicts *verdicts);

/* Whether one of them says that it died. `process` may be of any snapshot. */
bool verdicts_tell_death(const struct verdicts *verdicts, const telem_process *process);

/* Whether it is among those that a job which has stalled or failed is laid to. */
bool verdicts_blame(const struct verdicts *verdicts, const telem_process *process);

/* Keeps the spreads of the timers whose names match one of the globs, if there are any. */
void verdicts_filter(struct verdicts *verdicts, const char *const *globs, size_t glob_count);

/* For those who show other figures than the spreads are of. */
void verdicts_drop_spreads(struct verdicts *verdicts);

void verdicts_free(struct verdicts *verdicts);

#endif
