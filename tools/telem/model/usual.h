/* What is usual for a span, by the timers of its name and by the name itself. */
#ifndef MODEL_USUAL_H
#define MODEL_USUAL_H

#include <telemetry/reader.h>

/* The least time without progress that is a stall. --stall-after sets it, before any verdict. */
uint64_t stall_after_ns(void);
void stall_after_set(uint64_t ns);

/* The least time without progress that is worth a word. */
uint64_t still_after_ns(void);

/* For how long a span that has never ended may go without progress. */
uint64_t first_time_limit_ns(void);

struct usual {
    uint64_t count;      /* of the spans that have ended */
    uint64_t total_ns;   /* of those */
    uint64_t median_ns;  /* TELEM_UNKNOWN if none has */
    uint64_t longest_ns; /* likewise */
    uint64_t limit_ns;   /* for how long one may go without progress */
};

/* `life` is of one process's whole life. `name` may be NULL. */
struct usual usual_of(const telem_snapshot *life, const char *name);

/* Whether it is named like a span in which a rank waits for others, such as all_reduce. */
bool is_named_for_peers(const char *name);

/* Whether it is named like a span in which a helper waits for work, such as queue.get. */
bool is_named_for_rest(const char *name);

/* Whether it is named like a piece of work, in which a wait is for something that is due. */
bool is_named_for_step(const char *name);

/* Whether it is named like a span that is repeated only because something has failed. */
bool is_named_for_retry(const char *name);

/* Whether its name leaves no doubt that there is no work to do, wherever the span lies. */
bool is_named_idle(const char *name);

/* Whether it is named like a span that only shows that the process lives. */
bool is_named_for_beats(const char *name);

#endif
