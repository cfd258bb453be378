/* What a dashboard shows for one choice of processes. Valid until the next read. */
#ifndef MODEL_DASHBOARD_BOARD_H
#define MODEL_DASHBOARD_BOARD_H

#include "model/dashboard/histories.h"
#include "model/dashboard/kept_sum.h"
#include "model/verdict.h"

struct choice {
    const char *process; /* an id; NULL: all summed */
    uint64_t rank;       /* or TELEM_UNKNOWN; it outranks `process`, unless that one's run ended */
    const char *rank_in; /* the group whose rank it is; NULL: any */
    const char *target;  /* a group of the histories; NULL: any */
    bool ended_runs;     /* those too */
    uint64_t from_ns;    /* unless 0: the figures of this stretch, not of whole lives */
    uint64_t to_ns;
};

struct board {
    const struct follower *follower;
    const struct histories *histories;
    struct member **listed; /* those that can be chosen, by rank */
    size_t listed_count;
    struct member *chosen; /* one that has restarted gives way to its successor; NULL: all */
    struct member **shown; /* the chosen one, or all that are listed */
    size_t shown_count;
    const telem_snapshot *figures; /* their sum; with all, their jobs' pasts too */
    const struct history *history;
    size_t states[TELEM_STATE_DEAD + 1]; /* of those listed */
    size_t idle_count;
    size_t
        stale_count; /* last seen running, in a copy that is no longer renewed; not in `states` */
    bool is_copy;    /* saved, and not renewed: it has no history, and its rates are its own */
    const telem_metric *leader; /* see model/dashboard/pace.h */
    uint64_t pace_ns;
    uint64_t folded_count;  /* processes in the pasts that go with those listed */
    uint64_t of_ended_runs; /* processes, listed or not */
    struct choice choice;
    struct period stretch;    /* as the history has it; it ends at 0 if none was chosen */
    struct period before;     /* what it is compared with; likewise */
    struct verdicts verdicts; /* of those listed */
};

/* The board must not move. */
void board_open(struct board *board, const struct follower *follower,
                const struct histories *histories, struct kept_sum *sum,
                const struct choice *choice);
void board_close(struct board *board);

/* The time by which a member's ages are told. A saved copy has its own. */
uint64_t board_now_ns(const struct board *board, const struct member *member);

/* Whether it runs, but has certainly recorded nothing for some seconds. */
bool member_is_idle(const struct member *member);

/* Whether it is among the few that stand apart in a stall. */
bool board_is_odd(const struct board *board, const struct member *member);

/* A dismissed worker has exited, unless a verdict tells of its death. */
telem_state board_state(const struct board *board, const struct member *member);

/* Whether the choice of its group and rank comes to this member. */
bool board_leads_rank(const struct board *board, const struct member *member);

/*
 * A metric's point in `history`: that of the chosen stretch, or else the newest. `trend` receives
 * the HISTORY_RECENT newest. A copy has none.
 */
struct point board_point(const struct board *board, const struct history *history, uint64_t key,
                         bool gauge, struct point *trend);

/* A copy's point: the mean over the time that `figures` cover. */
struct point board_copy_point(const telem_snapshot *figures, const telem_tally *tally);

#endif
