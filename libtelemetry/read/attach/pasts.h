/*
 * The pasts of a reader's jobs; see shm/past.h. A listing is not one step, so a refresh opens the
 * pasts before it lists the members, and starts over if one has been replaced by the time it ends.
 */
#ifndef READ_ATTACH_PASTS_H
#define READ_ATTACH_PASTS_H

#include "reader.h"

/* Opens the pasts that are new, and marks the old ones as superseded. Returns 0 or -errno. */
int pasts_open(telem_reader *reader, telem_error *error);

/* Whether a past holds the figures of this member of `job`, though its file may still be there. */
bool pasts_hold(const struct known_job *job, uint64_t id);

/* Marks the members that have gone into a past. Only once it is known which are unlinked. */
void pasts_supersede_members(telem_reader *reader);

/* Whether nothing has been folded since pasts_open(). */
bool pasts_are_current(const telem_reader *reader);

#endif
