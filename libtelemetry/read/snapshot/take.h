/* One pass over some of a reader's segments. */
#ifndef READ_SNAPSHOT_TAKE_H
#define READ_SNAPSHOT_TAKE_H

#include "../decode/reading.h"
#include "snapshot.h"

struct take {
    struct segment *const *segments; /* in the order in which every resetter locks */
    size_t count;
    struct scratch *scratch;
    const char *window;      /* NULL: whole lives */
    const char *window_file; /* the name of its files */
    enum window_use use;
    unsigned flags;                /* TELEM_TAKE_* */
    const telem_snapshot *earlier; /* see telem_snapshot_take_again(); may be NULL */
    /*
     * Called for each segment once its state is known and its window opened. One whose
     * baseline has gone with it `is_left_out`. Without this function, such a segment is -ESTALE.
     */
    void (*note_segment)(void *context, const struct segment *segment, bool is_left_out);
    /* Called after that, if set, to store the missing processes. Returns 0 or -errno. */
    int (*count_missing)(void *context, telem_snapshot *snapshot, telem_error *error);
    void *context;
};

/* Fills in an empty snapshot, which is the caller's to free either way. Returns 0 or -errno. */
int take_snapshot(const struct take *take, telem_snapshot *snapshot, telem_error *error);

#endif
