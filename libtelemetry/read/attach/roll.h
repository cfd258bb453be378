/*
 * A name's roll: which of the processes of that name one window has yet to report in full.
 *
 * A name means its live processes, so those that end between two resets would slip by. Once a name
 * has been reset it has a folder, NAME.name, and then its processes count themselves in the ledger
 * there, and leave their segments behind when they exit. The next reset takes in the ended ones
 * that its roll does not have as reported, and removes them. What the ledger counted or the roll
 * awaits, and is not there, is missing. Until there is a folder, only forks leave a count.
 *
 * A roll is stored as a baseline is, and locked from its opening to its closing.
 */
#ifndef READ_ATTACH_ROLL_H
#define READ_ATTACH_ROLL_H

#include "segment.h"

struct roll;

/* Opens and locks the roll of `window`, for `rank` or TELEM_UNKNOWN. Close it either way. */
int roll_open(struct roll **opened, const char *directory, const char *name, uint64_t rank,
              const char *window, telem_error *error);

/* Before a listing. */
void roll_read_count(struct roll *roll);

/* After it: false if this is the first reset, and it cannot tell who started before it. */
bool roll_has_held_still(const struct roll *roll);

/* During it: also wants the ended segments that are owed, and returns how many those are. */
int roll_choose(struct roll *roll, struct segment *const *segments, size_t count);

/*
 * Notes what the snapshot has of a segment of the reader's: its figures, in the state that it has,
 * or with `is_left_out` nothing.
 */
void roll_note_taken(struct roll *roll, const struct segment *segment, bool is_left_out);

/* After all of those: stores how many processes the window lacks. False with no memory. */
bool roll_settle(struct roll *roll, uint64_t *missing);

/* As window_stage() and window_commit(). The second also removes the segments that are done with.
 */
int roll_stage(struct roll *roll, telem_error *error);
int roll_commit(struct roll *roll, telem_error *error);

/* NULL is ignored. */
void roll_close(struct roll *roll);

#endif
