/* The figures and history as they were when a page was paused, so that it can still be explored. */
#ifndef WEB_PAUSE_H
#define WEB_PAUSE_H

#include "model/dashboard/histories.h"
#include "model/dashboard/kept_sum.h"

/* All zero is none. The server keeps one: a page whose own has gone is paused anew. */
struct pause {
    uint64_t token; /* that the page chose */
    uint64_t used_ns;
    struct follower follower;
    struct histories histories;
    struct kept_sum sum;
};

void pause_begin(struct pause *pause, uint64_t token, const struct follower *follower,
                 const struct histories *histories);
void pause_end(struct pause *pause);

#endif
