#include "causes.h"

#include <string.h>

#include <telemetry/reader.h>

static const struct cause {
    const char *name;
    enum harm harm;
    const char *advice;
} causes[] = {
    /* Counted by the producer library. */
    {"bad_argument", HARM_LASTING,
     "a call was refused for an empty name, a repeated label, a missing field or a struct without "
     "its _INIT; correct the call"},
    {"bad_setting", HARM_NONE,
     "a TELEM_ variable could not be used, and its default was; correct or unset it"},
    {"name_too_long", HARM_LASTING, "a string of more than 4,096 bytes was refused; shorten it"},
    {"kind_conflict", HARM_LASTING,
     "a name was registered as two kinds of metric, and the second was refused; rename one"},
    {"too_many_keys", HARM_LASTING,
     "a metric with more than 32 labels or keys was refused; give it fewer"},
    {"too_many_metrics", HARM_LASTING,
     "the limit of metrics refused a registration; raise TELEM_MAX_METRICS"},
    {"too_many_threads", HARM_WINDOW,
     "the limit of threads left some unrecorded; raise TELEM_MAX_THREADS"},
    {"no_space", HARM_LASTING,
     "the file system of the segments ran out of room; enlarge it (docker run --shm-size), run "
     "'telem gc', or set TELEM_DIR to a larger tmpfs"},
    {"segment_full", HARM_LASTING, "a segment reached its limit; raise TELEM_SEGMENT_BYTES"},
    {"no_memory", HARM_LASTING,
     "the process ran out of memory or address space; raise its limits (ulimit -v, ulimit -l)"},
    {"wrong_value_count", HARM_NONE,
     "a launch was counted without its values; pass one for each key of its kernel"},
    {"record_too_long", HARM_NONE,
     "a record of more than 16 KiB is missing from the timeline; shorten its fields"},
    {"span_too_deep", HARM_NONE, "a span was timed as a detached one; raise TELEM_MAX_SPAN_DEPTH"},
    {"span_wrong_thread", HARM_WINDOW,
     "a span was ended on another thread than it began on, and was not counted; make such spans "
     "detached"},
    {"too_many_storages", HARM_LASTING,
     "an allocation found no room among the live storages or for its gauges, so those read low; "
     "raise TELEM_MAX_STORAGES, or with too_many_metrics TELEM_MAX_METRICS"},
    {"thread_ended", HARM_WINDOW,
     "a thread's destructor recorded after the thread had given up its lane; record before the "
     "thread ends"},
    {"span_not_open", HARM_NONE, "a span was ended that was not open; end each span once"},
    {"not_permitted", HARM_LASTING,
     "a sandbox refused a system call; allow madvise, mmap, mprotect and fallocate in its seccomp "
     "filter"},
    {"no_ring", HARM_NONE,
     "a ring got no room, so the timeline has gaps; enlarge TELEM_DIR's file system or "
     "TELEM_SEGMENT_BYTES"},
    {"negative_duration", HARM_WINDOW,
     "a duration of 2^63 ns or more was left out; subtract the start from the end"},
    {"reentered", HARM_LASTING,
     "the library was called from inside its own first use, by an allocator hook or a signal "
     "handler; use the metric once beforehand"},
    {"too_many_open_spans", HARM_NONE,
     "a detached span was timed but not listed while open, since its thread had 100,000 open or "
     "the segment had no room; end the spans that the program begins"},

    /* Worked out by the reader. */
    {"dropped_samples", HARM_WINDOW,
     "samples were dropped before they reached the figures; see the errors of the window in which "
     "that began"},
    {"dropped_processes", HARM_LASTING,
     "processes outlived the command, recorded outside the job, could not record, or lost their "
     "segments; have the command wait for them, pass TELEM_JOB and TELEM_DIR on to all, follow the "
     "job or start it with 'telem run', and give TELEM_DIR room that all can write"},
    {"missing_ranks", HARM_LASTING,
     "the copies lack ranks of the job; wait for their hosts' copies, or see why those wrote none"},
    {"stale_host", HARM_LASTING,
     "a host has stopped renewing its copy without ending, so its last state is shown; see whether "
     "it is down, hung, or cut off from the folder"},

    /* Counted by adapters. */
    {"pop_without_push", HARM_NONE,
     "an NVTX pop found no open range; push and pop on the same thread and domain"},
    {"end_without_start", HARM_NONE,
     "an NVTX range was ended twice, or never started; end each once"},
    {"too_many_ranges", HARM_WINDOW,
     "more than 65,536 NVTX ranges were open at once; end the ranges that the program begins"},
    {"dropped_records", HARM_WINDOW,
     "CUPTI ran out of buffer space; free host memory, or wait for the device more often"},
    {"unreadable_buffer", HARM_WINDOW,
     "CUPTI could not parse one of its buffers; set TELEM_CUPTI to the CUPTI of the program's CUDA "
     "release"},
    {"activity_refused", HARM_LASTING,
     "CUPTI would not trace copies, memory or compilation; set TELEM_CUPTI to the CUPTI of the "
     "program's CUDA release"},
    {"no_flush", HARM_LASTING,
     "the CUDA adapter could not start its thread or exit handler, so records arrive late or "
     "never; raise the limit of threads (ulimit -u)"},
    {"too_many_names", HARM_WINDOW,
     "an NVTX range got no timer, for the limit of names was reached; raise TELEM_NVTX_MAX_NAMES"},
    {"too_many_labels", HARM_WINDOW,
     "a record_function of PyTorch's was not timed; use fewer names, or nest fewer than 64"},
    {"untimed_work", HARM_WINDOW,
     "the driver gave no time for some work, so counts are exact and device times too low; wait "
     "for the device more often; with Vulkan, use a queue that has timestamps, and copy on a "
     "compute queue or enable hostQueryReset"},
    {"unknown_overlap", HARM_WINDOW,
     "work was reported after more than 16,384 later pieces of work, so counts are exact and busy "
     "time may be too low; wait for the whole device more often"},
    {"lost_launches", HARM_WINDOW,
     "CUPTI never reported some launches, or a part of a graph; run without other CUDA profilers"},
    {"lost_transfers", HARM_WINDOW,
     "CUPTI never reported some copies or memsets; run without other CUDA profilers"},
    {"unseen_work", HARM_WINDOW,
     "the program used an extension of OpenCL or Vulkan that a layer cannot see into, such as "
     "command buffers; enqueue its kernels and copies directly"},
    {"stepped_aside", HARM_WINDOW,
     "the program ran a CUPTI client of its own, such as PyTorch's profiler; measure a window "
     "without it"},
    {"records_late", HARM_WINDOW,
     "work that was waited for has not been handed over yet, and will be in a later window; wait "
     "for the whole device or the fence before the snapshot"},
    {"ended_too_soon", HARM_LASTING,
     "a process ended before work that it had waited for was handed over; let it exit in order, "
     "or wait for the whole device first"},
    {"not_attached", HARM_LASTING,
     "an adapter was loaded and could not attach; see its line on the program's stderr, or leave "
     "it out of --adapters"},
    {"device_lost", HARM_WINDOW,
     "the Vulkan device was lost, so the work in flight is counted but has no time; find the "
     "kernel that hung or faulted, the last one submitted"},
    {"unknown_format", HARM_WINDOW,
     "an image format is newer than the Vulkan layer, so its copies add no bytes; rebuild "
     "libtelemetry with newer Vulkan headers"},
    {"missed_yield", HARM_WINDOW,
     "a profiler started while a Python generator had a span open, so work may lie in the wrong "
     "path; decorate the generator, or use Python 3.12 or later"},
    {"compiled_away", HARM_WINDOW,
     "a Python span lies in code that torch.compile has compiled, where it cannot be timed; put it "
     "around the compiled call"},
    {"second_cupti", HARM_LASTING,
     "the process has loaded two copies of CUPTI, which contend for the driver; run without the "
     "other profiler, or have both use one libcupti.so"},
    {"cupti_failed", HARM_LASTING,
     "CUPTI stopped itself after a fatal error; see the program's stderr"},
};

static const struct cause *find_cause(const char *name)
{
    static const struct cause unknown = {NULL, HARM_WINDOW,
                                         "this version does not know the cause, and takes it for a "
                                         "loss; see the manual of what recorded it"};

    for (size_t i = 0; name && i < sizeof(causes) / sizeof(*causes); i++) {
        if (strcmp(causes[i].name, name) == 0)
            return &causes[i];
    }
    return &unknown;
}

enum harm cause_harm(const char *name)
{
    return find_cause(name)->harm;
}

const char *telem_cause_advice(const char *cause)
{
    return find_cause(cause)->advice;
}
