/*
 * The processes that a job's command leaves behind. One that has not recorded yet has no segment,
 * so telem adopts the command's orphans, and finds them among its own children.
 */
#ifndef JOB_SURVIVORS_H
#define JOB_SURVIVORS_H

#include <telemetry/reader.h>

#include "base/text.h"
#include "model/member.h"

#define SURVIVOR_NAME_SIZE 64

struct survivors {
    const char *job_name;
    struct text earlier_children; /* the PIDs of those that telem had before the command */

    /* What the last look found. */
    size_t count; /* members, whether they have recorded or not */
    struct text pids;
    char first[SURVIVOR_NAME_SIZE]; /* "python3 (pid 4242)" */
    bool has_unsure;                /* there are others, which may be about to become members */
};

/* Before the command starts. From then on the caller has to reap children that it did not start. */
void survivors_begin(struct survivors *survivors, const char *job_name);
void survivors_free(struct survivors *survivors);

/* Starts a look, once the command is reaped. Reaps the children that have ended. */
void survivors_find_children(struct survivors *survivors);

/* Adds the other members that run. Refresh `reader` in between, or one could end unseen by both. */
void survivors_add_recording(struct survivors *survivors, const telem_reader *reader);

#endif
