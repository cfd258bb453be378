/* The histories that the dashboards keep of a follower's members: each, each group's, and of all.
 */
#ifndef MODEL_DASHBOARD_HISTORIES_H
#define MODEL_DASHBOARD_HISTORIES_H

#include "model/follower.h"
#include "model/history.h"

/* When a process last recorded. Counters bear no time, and are only seen to change. */
struct activity {
    uint64_t earliest_ns; /* 0: not known */
    uint64_t latest_ns;   /* 0: it has yet to be looked at */
};

/* Both are empty until histories_record() has met the member. */
const struct history *member_history(const struct member *member);
struct activity member_activity(const struct member *member);

/* The members that have one member_group_name(). */
struct group {
    char *name;
    size_t member_count;
    uint64_t missing; /* its part of follower_missing() */
    struct history history;
    struct list gains; /* while recording: the new period of each member that has one */
};

/* Set the first two fields, and zero the rest. */
struct histories {
    uint64_t keep_ns;
    size_t most_bytes; /* in all; 0 keeps only the newest periods */
    struct history all;
    struct group *groups;
    size_t group_count;
    uint64_t recorded_ns;
    uint64_t missing; /* the follower's, when it was shared out among the groups */
    bool has_moved;   /* the target has been more than saved copies that stand still */
};

/*
 * Has the follower read, ends its interval there, and adds that to the histories as a period.
 * Returns what follower_read() does.
 */
int histories_record(struct histories *histories, struct follower *follower, uint64_t now_ns);

/* Copies both as they are, to be looked at later. The new follower borrows the reader. */
void histories_copy(struct histories *copy, struct follower *follower_copy,
                    const struct histories *histories, const struct follower *follower);

/* NULL if there is none. */
struct group *histories_group(const struct histories *histories, const char *name);

/* The members' own go with the follower. */
void histories_free(struct histories *histories);

#endif
