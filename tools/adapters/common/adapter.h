/* What every adapter reports, under the same names. Each module has its own copy of this state. */
#ifndef ADAPTERS_COMMON_ADAPTER_H
#define ADAPTERS_COMMON_ADAPTER_H

#include <telemetry/telemetry.h>

enum { DEVICE_NAME_SIZE = 32 };

/* A counter whose name the accelerator set has too. */
struct shared_counter {
    const char *name;
    const char *unit;
    const char *help;
    telem_counter plain;
    _Atomic uint32_t driver_id;
};

struct adapter_metrics {
    telem_counter copy_bytes;
    struct shared_counter upload_bytes;
    struct shared_counter download_bytes;
    telem_timer sync;
    telem_timer compile;
};

/* Zero handles until adapter_attached(). */
extern struct adapter_metrics adapter_metrics;

/* The first call of an adapter. False if there is nowhere to record: it should then stay out. */
bool adapter_begin(const char *name);

/* Sets the gauge adapter_attached, which is all that an adapter without a device needs. */
void adapter_publish_attached(bool attached);

/* Registers the shared metrics. Devices are named `device_family`:NUMBER. */
void adapter_attached(const char *device_family);

/* Says on stderr, and in the segment, that the adapter stays out. */
__attribute__((format(printf, 1, 2))) void adapter_refused(const char *format, ...);

void shared_counter_register(struct shared_counter *counter);

/* In a program that has an accelerator set, and so counts for itself, this adds to driver_NAME. */
void shared_counter_add(struct shared_counter *counter, uint64_t amount, uint64_t path);

/* The variable's whole number up to `most`. If it is unset, or after a warning, `otherwise`. */
uint64_t adapter_setting(const char *variable, uint64_t most, uint64_t otherwise);

/* Makes the window incomplete, unless the reader library knows the cause to be harmless. */
void adapter_count_errors(const char *cause, uint64_t count);

/* calloc(), but a failure counts as the cause no_memory. */
void *adapter_allocate(size_t size);

/* Every snapshot is incomplete, by this cause, for as long as the gauge is above 0. */
telem_gauge adapter_incomplete(const char *cause);

/* Returns `name`. */
const char *adapter_device_name(char name[DEVICE_NAME_SIZE], uint32_t device);

/* `time_ns` may be TELEM_UNKNOWN, for now. */
void adapter_memory_alloc(uint32_t device, uint64_t address, uint64_t bytes, uint64_t time_ns);
void adapter_memory_free(uint32_t device, uint64_t address, uint64_t time_ns);

/* Ends the span around a call of the program's; a call that failed is no work. */
static inline void adapter_end_call(telem_span *span, bool succeeded)
{
    if (succeeded)
        telem_span_end(span);
    else
        telem_span_cancel(span);
}

#endif
