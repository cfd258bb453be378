/* Follows a target's processes as they start, end and restart. */
#ifndef TOP_WATCH_H
#define TOP_WATCH_H

#include <time.h>

#include "top/activity.h"
#include "top/scope.h"

struct watched {
    struct scope scope;
    struct activity activity;
    uint64_t read_ns; /* the last refresh at which the reader had it */
    bool leads;       /* it is idle, in a list so long that it might not be seen */
};

struct watch {
    telem_reader *reader;
    struct scope all;
    struct watched *processes; /* those that lead; running ones by age; ended ones, newest first */
    size_t count;
    size_t capacity;
    char *selected; /* the id of a process; NULL: all */
    telem_snapshot *zero;
    uint64_t zero_ns;
    uint64_t now_ns; /* of the last refresh */
    time_t date;     /* of that too */
    bool failed;     /* the last refresh did, for the reason in `error` */
    telem_error error;
};

/* Reads all processes again. */
void watch_refresh(struct watch *watch);

/* Counts from now, or from the start again, and refreshes. */
void watch_zero(struct watch *watch, bool from_now);

/* Position 0 is all processes summed, and 1 the first process. */
size_t watch_position(const struct watch *watch);
void watch_select(struct watch *watch, size_t position);
const struct scope *watch_scope(const struct watch *watch);

const telem_process *watched_process(const struct watched *watched);

/* Whether it runs, but has certainly recorded nothing for some seconds. */
bool watched_is_idle(const struct watched *watched, uint64_t now_ns);

/* Closes the reader too. */
void watch_free(struct watch *watch);

#endif
