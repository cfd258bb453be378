#include "shm/errors.h"

static const char *const names[SHM_ERROR_SLOTS] = {
    [SHM_ERROR_BAD_ARGUMENT] = "bad_argument",
    [SHM_ERROR_BAD_SETTING] = "bad_setting",
    [SHM_ERROR_NAME_TOO_LONG] = "name_too_long",
    [SHM_ERROR_KIND_CONFLICT] = "kind_conflict",
    [SHM_ERROR_TOO_MANY_KEYS] = "too_many_keys",
    [SHM_ERROR_TOO_MANY_METRICS] = "too_many_metrics",
    [SHM_ERROR_TOO_MANY_THREADS] = "too_many_threads",
    [SHM_ERROR_NO_SPACE] = "no_space",
    [SHM_ERROR_SEGMENT_FULL] = "segment_full",
    [SHM_ERROR_NO_MEMORY] = "no_memory",
    [SHM_ERROR_WRONG_VALUE_COUNT] = "wrong_value_count",
    [SHM_ERROR_RECORD_TOO_LONG] = "record_too_long",
    [SHM_ERROR_SPAN_TOO_DEEP] = "span_too_deep",
    [SHM_ERROR_SPAN_WRONG_THREAD] = "span_wrong_thread",
    [SHM_ERROR_TOO_MANY_STORAGES] = "too_many_storages",
    [SHM_ERROR_THREAD_ENDED] = "thread_ended",
    [SHM_ERROR_SPAN_NOT_OPEN] = "span_not_open",
    [SHM_ERROR_NOT_PERMITTED] = "not_permitted",
    [SHM_ERROR_NO_RING] = "no_ring",
    [SHM_ERROR_NEGATIVE_DURATION] = "negative_duration",
    [SHM_ERROR_REENTERED] = "reentered",
    [SHM_ERROR_TOO_MANY_OPEN_SPANS] = "too_many_open_spans",
};

const char *shm_error_name(unsigned slot)
{
    return slot < SHM_ERROR_SLOTS && names[slot] ? names[slot] : "unknown";
}
