#ifndef TESTS_PATHS_H
#define TESTS_PATHS_H

#include <stdint.h>

/* One recording call, given its handle and a value in registers. */
struct path {
    const char *name;
    void (*call)(uint32_t handle, uint64_t value);
    uint32_t (*prepare)(void);
};

/* Ends with a NULL name. */
extern const struct path paths[];

#endif
