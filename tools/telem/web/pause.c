#include "web/pause.h"

void pause_begin(struct pause *pause, uint64_t token, const struct follower *follower,
                 const struct histories *histories)
{
    pause_end(pause);
    pause->token = token;
    histories_copy(&pause->histories, &pause->follower, histories, follower);
}

void pause_end(struct pause *pause)
{
    kept_sum_forget(&pause->sum);
    histories_free(&pause->histories);
    /* It was only borrowed. */
    pause->follower.reader = NULL;
    follower_free(&pause->follower);
    *pause = (struct pause){0};
}
