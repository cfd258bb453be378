/* NVTX's ranges and marks. `domain` is an interned name, or NULL for the default domain. */
#ifndef ADAPTERS_NVTX_RANGES_H
#define ADAPTERS_NVTX_RANGES_H

#include <stdint.h>

void ranges_init(void);

/* Each domain has its own stack on each thread. Both return the range's level, or -1. */
int ranges_push(const char *domain, const char *name);
int ranges_pop(const char *domain);

/* A range that may end on any thread. Its id is never used again; 0 is no range. */
uint64_t ranges_start(const char *domain, const char *name);
void ranges_end(uint64_t id);

void ranges_mark(const char *domain, const char *name);

#endif
