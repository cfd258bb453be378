#include "cupti/kernels.h"

#include <stdlib.h>
#include <string.h>

#include <telemetry/telemetry.h>

#include "common/name_table.h"
#include "common/names.h"
#include "common/process.h"
#include "cupti/activity.h"

enum { REMEMBERED_CALLS = 65536 };

struct submission {
    uint32_t correlation_id;
    uint32_t tid;
    uint64_t span;
    uint64_t time_ns;
};

/* The C++ ABI's demangler, which has no C header. */
char *demangle(const char *symbol, char *buffer, size_t *size,
               int *status) __asm__("__cxa_demangle");

static const char *const shape_keys[] = {"grid_x", "grid_y", "grid_z", NULL};
static const char *const tuning_keys[] = {"block_x",      "block_y",   "block_z",
                                          "shared_bytes", "registers", NULL};

static struct name_table handles_by_symbol;

/* Under process_lock(). Reading leaves an entry in place, for all kernels of a graph share one. */
static struct submission submissions[REMEMBERED_CALLS];

static telem_kernel register_symbol(const char *symbol)
{
    int status = 0;
    /* Without the prefix a C kernel named "f" would be taken for the type float. */
    char *demangled = strncmp(symbol, "_Z", 2) == 0 ? demangle(symbol, NULL, NULL, &status) : NULL;
    char buffer[NAME_SIZE];
    telem_kernel kernel = telem_kernel_register(name_fit(demangled ? demangled : symbol, buffer),
                                                NULL, shape_keys, tuning_keys);

    free(demangled);
    return kernel;
}

static telem_kernel kernel_of(const char *symbol)
{
    const struct name_entry *entry = name_table_find(&handles_by_symbol, NULL, symbol);
    telem_kernel kernel;

    if (entry)
        return (telem_kernel){entry->value};
    kernel = register_symbol(symbol);
    if (kernel.id) {
        process_lock();
        name_table_add(&handles_by_symbol, NULL, symbol, kernel.id);
        process_unlock();
    }
    return kernel;
}

void kernels_submitted(const char *symbol, uint32_t correlation_id)
{
    struct submission submission = {correlation_id, process_thread_id(), telem_span_current(),
                                    telem_now_ns()};

    if (symbol)
        telem_kernel_submitted(kernel_of(symbol));
    process_lock();
    submissions[correlation_id % REMEMBERED_CALLS] = submission;
    process_unlock();
}

/* All zero if it was not seen, or is forgotten. */
static struct submission submission_of(uint32_t correlation_id)
{
    struct submission submission;

    process_lock();
    submission = submissions[correlation_id % REMEMBERED_CALLS];
    process_unlock();
    return submission.correlation_id == correlation_id ? submission : (struct submission){0};
}

void kernels_record(const CUpti_ActivityKernel9 *record)
{
    const uint64_t values[] = {
        record->gridX,
        record->gridY,
        record->gridZ,
        record->blockX,
        record->blockY,
        record->blockZ,
        (uint64_t)record->staticSharedMemory + (uint64_t)record->dynamicSharedMemory,
        record->registersPerThread,
    };
    struct submission submission = submission_of(record->correlationId);
    /* CUPTI interpolates between the clocks, and may place a start before its own launch call. */
    uint64_t start_ns = record->start > submission.time_ns ? record->start : submission.time_ns;
    telem_launch launch = TELEM_LAUNCH_INIT;

    launch.values = values;
    launch.value_count = sizeof(values) / sizeof(*values);
    launch.start_ns = start_ns ? start_ns : TELEM_UNKNOWN;
    if (activity_is_timed(record->start, record->end))
        launch.duration_ns = record->end - record->start;
    launch.device = record->deviceId;
    launch.stream = record->streamId;
    launch.span = submission.span;
    launch.tid = submission.tid;
    telem_kernel_record(kernel_of(record->name && *record->name ? record->name : "(unnamed)"),
                        &launch);
}
