/* Why a recording call failed. The header counts each cause. */
#ifndef SHM_ERRORS_H
#define SHM_ERRORS_H

#define SHM_ERROR_SLOTS 32

/* The numbers are part of the format. */
enum shm_error {
    SHM_ERROR_BAD_ARGUMENT,
    SHM_ERROR_BAD_SETTING,
    SHM_ERROR_NAME_TOO_LONG,
    SHM_ERROR_KIND_CONFLICT,
    SHM_ERROR_TOO_MANY_KEYS,
    SHM_ERROR_TOO_MANY_METRICS,
    SHM_ERROR_TOO_MANY_THREADS,
    SHM_ERROR_NO_SPACE,
    SHM_ERROR_SEGMENT_FULL,
    SHM_ERROR_NO_MEMORY,
    SHM_ERROR_WRONG_VALUE_COUNT,
    SHM_ERROR_RECORD_TOO_LONG,
    SHM_ERROR_SPAN_TOO_DEEP,
    SHM_ERROR_SPAN_WRONG_THREAD,
    SHM_ERROR_TOO_MANY_STORAGES,
    SHM_ERROR_THREAD_ENDED,
    SHM_ERROR_SPAN_NOT_OPEN,
    SHM_ERROR_NOT_PERMITTED,
    SHM_ERROR_NO_RING,
    SHM_ERROR_NEGATIVE_DURATION,
    SHM_ERROR_REENTERED,
    SHM_ERROR_TOO_MANY_OPEN_SPANS,
};

/* The name of a slot's cause in snapshots; "unknown" for a slot that a later version uses. */
const char *shm_error_name(unsigned slot);

#endif
