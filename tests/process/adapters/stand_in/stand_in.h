/*
 * A libcupti.so.13 that behaves as CUPTI's documents say, with a driver and a GPU behind it.
 *
 * A record takes its place in a buffer when the work is submitted, and gets its times when the work
 * ends. A buffer comes back when it is full or at a flush, but never with an unfinished record in
 * it, unless the flush is forced. There is one subscriber, and one pair of buffer callbacks, which
 * a second client replaces without a word. Times are on the wall clock, or on a client's.
 *
 * $STAND_IN_VERSION is its version; it crashes with a driver that is too old for it. With
 * $STAND_IN_PARSER, that real CUPTI lays out and parses the buffers, and names the callbacks.
 */
#ifndef TESTS_ADAPTERS_STAND_IN_H
#define TESTS_ADAPTERS_STAND_IN_H

#include <stdbool.h>

#include <cupti.h>

/* The newest records that these headers know. The adapter reads them through older ones. */
#if CUPTI_API_VERSION >= 130100
typedef CUpti_ActivityKernel11 kernel_record;
#elif CUPTI_API_VERSION >= 130000
typedef CUpti_ActivityKernel10 kernel_record;
#else
typedef CUpti_ActivityKernel9 kernel_record;
#endif
#if CUPTI_API_VERSION >= 26
typedef CUpti_ActivityMemcpy6 copy_record;
typedef CUpti_ActivityMemory4 memory_record;
#else
typedef CUpti_ActivityMemcpy5 copy_record;
typedef CUpti_ActivityMemory3 memory_record;
#endif

/* Set these at any time. */
extern struct quirks {
    _Atomic int64_t clock_step_ns; /* added to the wall clock */
    _Atomic int64_t gpu_drift_ns;  /* added to the times of the GPU's work */
    _Atomic int idle_flushes;      /* so many flushes bring nothing yet */
    _Atomic uint64_t flush_ns;     /* how long a flush takes */
    _Atomic size_t dropped;        /* records that found no room */
    _Atomic int records_to_lose;   /* so many are not made, without a word */
    _Atomic bool has_no_context;   /* in callbacks */
    _Atomic bool has_no_times;     /* as when the device has no memory left for them */
} quirks;

/* Those of the calling thread. */
uint64_t stand_in_flushes(void);
bool stand_in_has_subscriber(void);
bool stand_in_was_given_a_clock(void);
void stand_in_report(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);

/* Adds a finished record, if its kind is enabled. */
void stand_in_emit(const void *record, size_t size);

/* The same for work on a stream; its times, which are adjacent, are filled in when it ends. */
void stand_in_run(const void *record, size_t size, size_t start_offset, uint32_t stream,
                  uint64_t duration_ns);

/* Work on a held stream does not end until the stream is released. */
void gpu_hold(uint32_t stream);
void gpu_release(uint32_t stream);

/* Ends the oldest `count` pieces of work on a stream, which stays held. */
void gpu_finish(uint32_t stream, size_t count);

#define CALL_ID(name) CUPTI_DRIVER_TRACE_CBID_##name

/* Streams are numbered below 64, and 0 is the legacy stream. All work is on device 1. */
#define STREAM(number) ((CUstream)(uintptr_t)((number) << 12))
#define EVENT(number) ((CUevent)(uintptr_t)(0x1000000 + (number)))

#endif
