/*
 * A held job inside one that cannot take it in: that one is only named, so nobody would keep and
 * fold the inner job's segments, or it is in another directory. Its ledger counts them as missing.
 */
#ifndef READ_ATTACH_ABSENCE_H
#define READ_ATTACH_ABSENCE_H

#include "shm/ledger.h"

/* All zeros is none. */
struct absence {
    struct shm_ledger *ledger; /* the outer job's */
    int awaited;               /* the same file, which is not removed while this is open */
};

/* Until its end, it counts as one missing member that still runs. */
struct absence absence_begin(int directory, uint64_t outer);

/* From now on it counts as `members` that have ended and gone. */
void absence_end(struct absence *absence, uint64_t members);

#endif
