/* What telem_init() and the environment ask for. A fork inherits it. Needs the process's lock. */
#ifndef RECORD_SETTINGS_H
#define RECORD_SETTINGS_H

#include <sys/utsname.h>

#include <telemetry/telemetry.h>

/* Every thread can index the table of a thread that has no lane, so that table has this many. */
#define MAX_METRICS_LIMIT ((1u << 18) - 1)

struct rank {
    uint64_t number;     /* or TELEM_UNKNOWN */
    uint32_t world_size; /* 0 if unknown */
};

struct settings {
    telem_options options; /* with no default left open but the directory and the job */
    const char *name;
    struct rank rank;
    unsigned bad_count; /* of values that were unusable, and gave way to the default */
};

/* Remembers the arguments of telem_init(), either of which may be NULL. Returns 0 or -errno. */
int settings_request(const char *name, const telem_options *options);

/* The same once `current` is in force. -EALREADY if `options` ask for what can no longer change. */
int settings_request_late(const struct settings *current, const char *name,
                          const telem_options *options);

/* Remembers the arguments of telem_set_rank(). Returns 0 or -EINVAL. */
int settings_request_rank(uint64_t rank, uint64_t world_size);

/* $TELEM_HOST, or else the machine's name, which is left in `system`. */
const char *settings_host(struct utsname *system);

/* The request, overridden by the environment. */
struct settings settings_resolve(void);

/*
 * Makes the directory, job and rank the defaults from now on, so that they outlast a clearenv(),
 * here or in a fork. The strings of `settings` then last too.
 */
void settings_remember(struct settings *settings);

/* These two need no lock. The second says whether the process is switched on and in a job. */
bool settings_off(void);
bool settings_name_job(void);

#endif
