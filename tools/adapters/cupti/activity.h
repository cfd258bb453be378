/*
 * Decodes CUPTI's activity records. A record grows at its end from release to release, so each is
 * read through the version that all supported releases declare.
 */
#ifndef ADAPTERS_CUPTI_ACTIVITY_H
#define ADAPTERS_CUPTI_ACTIVITY_H

#include <stdbool.h>

#include <cupti.h>

/* Fails only if kernels cannot be traced. */
CUptiResult activity_enable(void);

void activity_decode(uint8_t *buffer, size_t valid_size);

/* CUPTI leaves zeros where it could not take a time, or not yet. */
static inline bool activity_is_timed(uint64_t start, uint64_t end)
{
    return start != 0 && start <= end;
}

#endif
