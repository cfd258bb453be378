/*
 * For TELEM_ATTACH_AWAIT: which segments are new since the last refresh.
 *
 * A process in no job takes its segment along when it exits. So the reader awaits all segments but
 * those that it has seen (see shm_awaiting_byte()), and one that is awaited is renamed instead. The
 * next refresh reads that, and the last reader to await it removes it.
 *
 * All but the first of these do nothing with NULL, which is a reader that awaits none.
 */
#ifndef READ_ATTACH_ARRIVALS_H
#define READ_ATTACH_ARRIVALS_H

#include "segment.h"
#include "shm/directory.h"

struct arrivals;

/* NULL with no memory. */
struct arrivals *arrivals_new(void);

/* Before a listing of the directory at `path`. */
void arrivals_begin(struct arrivals *arrivals, const char *path);

/* Whether the segment has come since the last listing. At the first, none has. */
bool arrivals_is_new(const struct arrivals *arrivals, uint64_t id);

/* For a file of this listing that there is no need to open again. */
void arrivals_pass_over(struct arrivals *arrivals, const struct shm_file *file);

/* For a *.unseen file of this listing: whether to open it. */
bool arrivals_want(struct arrivals *arrivals, const struct shm_file *file);

/* After the listing, once the wanted ones of these segments are mapped: stops awaiting them all. */
void arrivals_settle(struct arrivals *arrivals, int directory, struct segment *const *segments,
                     size_t count);

/* Whether a segment has lately been given up before this reader could see it. */
bool arrivals_have_loss(const struct arrivals *arrivals);

void arrivals_free(struct arrivals *arrivals);

#endif
