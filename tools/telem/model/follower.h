/*
 * Follows a target's processes as they start, end, restart and are folded, for top, serve and
 * watch. It reads whole lives, which no reset changes. One thread at a time.
 */
#ifndef MODEL_FOLLOWER_H
#define MODEL_FOLLOWER_H

#include "model/member.h"

/* Of ended processes whose segments are gone, the newest that are kept. */
enum { FOLLOWER_MOST_GONE = 256 };

/* Is given each known process that runs, just after its read, while that is in the cache. */
struct follower_visitor {
    void (*visit)(void *context, struct member *member);
    void *context;
};

/* Set the first five fields, and zero the rest. */
struct follower {
    telem_reader *reader;
    unsigned running_flags; /* for taking a process that runs */
    unsigned ended_flags;   /* for its last figures, which are not read again */
    unsigned past_flags;    /* beside those, for a job's past */
    uint64_t keep_ns;       /* how long a process whose segment is gone is kept */

    void (*release_attachment)(void *attachment); /* set by whoever attaches one to a member */
    struct member **members;                      /* by member_compare() */
    size_t count;
    size_t capacity;
    uint64_t read_ns;
    uint64_t present_ns; /* the same by the processes' times: of saved copies, the newest's */
    uint64_t mark_ns[MARK_COUNT]; /* 0: not set */
    uint64_t newest_start_ns;
    uint64_t unread_count;   /* processes that the last read failed on */
    uint64_t vanished_count; /* those that left the target in this interval, while they ran */
    telem_error failure;     /* of the last read; `code` is 0 if there was none */
    uint64_t changes;        /* how often a member has come, ended or gone */
};

/* Looks for processes, and reads them all. Returns 0, or -errno if it could not even look. */
int follower_read(struct follower *follower, uint64_t now_ns);

/* The same with a visitor. */
int follower_read_with(struct follower *follower, uint64_t now_ns, struct follower_visitor visitor);

/* Puts the mark at the last read. */
void follower_set_mark(struct follower *follower, enum mark mark);

void follower_clear_zero(struct follower *follower);

/* The processes whose figures are missing: those that the job lost, and the unreadable. */
uint64_t follower_missing(const struct follower *follower);

bool follower_reads_copies(const struct follower *follower);

/* The process with this id, or NULL. */
struct member *follower_member(const struct follower *follower, const char *id);

/* Closes the reader too. */
void follower_free(struct follower *follower);

#endif
