#include "common/adapter.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <telemetry/accel.h>
#include <telemetry/records.h>

#include "common/process.h"

enum { ID_SIZE = 32 };

struct adapter_metrics adapter_metrics = {
    .upload_bytes = {"upload_bytes", "bytes", "Bytes moved from the host to a device"},
    .download_bytes = {"download_bytes", "bytes", "Bytes moved from a device to the host"},
};

static const char *adapter_name;
static const char *family;

static void explain(const char *reason)
{
    fprintf(stderr, "telem: the %s adapter did not attach: %s\n", adapter_name, reason);
}

void adapter_publish_attached(bool attached)
{
    telem_label label = {"adapter", adapter_name};
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;

    options.help = "1 if the adapter attached, 0 if it was loaded but could not";
    options.labels = &label;
    options.label_count = 1;
    options.higher_is_better = true;
    options.combine = TELEM_COMBINE_MAX;
    telem_gauge_set(telem_gauge_register("adapter_attached", &options), attached);
}

bool adapter_begin(const char *name)
{
    int status = telem_status();
    char reason[256];

    adapter_name = name;
    if (status == 0) {
        process_watch_forks();
    } else if (status != -ECANCELED) {
        snprintf(reason, sizeof(reason), "no segment could be made (%s); check TELEM_DIR",
                 strerror(-status));
        explain(reason);
    }
    return status == 0;
}

const char *adapter_device_name(char name[DEVICE_NAME_SIZE], uint32_t device)
{
    snprintf(name, DEVICE_NAME_SIZE, "%s:%" PRIu32, family, device);
    return name;
}

static telem_metric_options described(const char *unit, const char *help)
{
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;

    options.unit = unit;
    options.help = help;
    return options;
}

static telem_counter register_by_span(const char *name, const char *unit, const char *help)
{
    telem_metric_options options = described(unit, help);

    options.by_span = true;
    return telem_counter_register(name, &options);
}

void shared_counter_register(struct shared_counter *counter)
{
    counter->plain = register_by_span(counter->name, counter->unit, counter->help);
}

void shared_counter_add(struct shared_counter *counter, uint64_t amount, uint64_t path)
{
    char name[ID_SIZE];

    if (!telem_accel_is_registered()) {
        telem_counter_add_in(counter->plain, amount, path);
        return;
    }
    if (!counter->driver_id) {
        snprintf(name, sizeof(name), "driver_%s", counter->name);
        counter->driver_id = register_by_span(name, counter->unit, counter->help).id;
    }
    telem_counter_add_in((telem_counter){counter->driver_id}, amount, path);
}

uint64_t adapter_setting(const char *variable, uint64_t most, uint64_t otherwise)
{
    const char *text = getenv(variable);
    char *end;
    uint64_t value;

    if (!text || !*text)
        return otherwise;
    value = strtoull(text, &end, 10);
    if (!*end && value <= most)
        return value;
    fprintf(stderr, "telem: %s must be a whole number up to %" PRIu64 "; using %" PRIu64 "\n",
            variable, most, otherwise);
    return otherwise;
}

void adapter_attached(const char *device_family)
{
    char device[DEVICE_NAME_SIZE];
    telem_label labels[] = {{"device", device}, {"category", "other"}};
    telem_metric_options options = described(NULL, "Time that the host waited for a device");

    shared_counter_register(&adapter_metrics.upload_bytes);
    shared_counter_register(&adapter_metrics.download_bytes);
    adapter_metrics.copy_bytes =
        register_by_span("copy_bytes", "bytes", "Bytes copied within or between devices");
    adapter_metrics.sync = telem_timer_register("sync", &options);
    options = described(NULL, "Time spent building device code");
    adapter_metrics.compile = telem_timer_register("compile", &options);

    family = device_family;
    adapter_device_name(device, 0);
    options = described("bytes", "Bytes allocated and not yet freed");
    options.labels = labels;
    options.label_count = 2;
    telem_gauge_register("memory_live_bytes", &options);
    adapter_publish_attached(true);
}

void adapter_refused(const char *format, ...)
{
    char reason[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(reason, sizeof(reason), format, arguments);
    va_end(arguments);
    explain(reason);
    adapter_publish_attached(false);
    telem_gauge_set(adapter_incomplete("not_attached"), 1);
}

void adapter_count_errors(const char *cause, uint64_t count)
{
    telem_label labels[] = {{"adapter", adapter_name}, {"cause", cause}};
    telem_metric_options options =
        described(NULL, "Calls and records that an adapter could not use");

    options.labels = labels;
    options.label_count = 2;
    telem_counter_add(telem_counter_register("adapter_errors", &options), count);
}

void *adapter_allocate(size_t size)
{
    void *memory = calloc(1, size);

    if (!memory)
        adapter_count_errors("no_memory", 1);
    return memory;
}

telem_gauge adapter_incomplete(const char *cause)
{
    telem_label labels[] = {{"adapter", adapter_name}, {"cause", cause}};
    telem_metric_options options = described(NULL, "Above 0 while figures are missing");

    options.labels = labels;
    options.label_count = 2;
    return telem_gauge_register("adapter_incomplete", &options);
}

static void record_memory(void (*record)(const telem_memory *), uint32_t device, uint64_t address,
                          uint64_t bytes, uint64_t time_ns)
{
    char device_name[DEVICE_NAME_SIZE];
    char storage_id[ID_SIZE];
    telem_memory memory = TELEM_MEMORY_INIT;

    adapter_device_name(device_name, device);
    snprintf(storage_id, sizeof(storage_id), "0x%" PRIx64, address);
    memory.device = device_name;
    memory.storage_id = storage_id;
    memory.bytes = bytes;
    memory.time_ns = time_ns;
    record(&memory);
}

void adapter_memory_alloc(uint32_t device, uint64_t address, uint64_t bytes, uint64_t time_ns)
{
    record_memory(telem_memory_alloc, device, address, bytes, time_ns);
}

void adapter_memory_free(uint32_t device, uint64_t address, uint64_t time_ns)
{
    record_memory(telem_memory_free, device, address, TELEM_UNKNOWN, time_ns);
}
