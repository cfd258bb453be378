#include "common/work.h"

#include <stdatomic.h>

#include "common/adapter.h"
#include "common/process.h"

const struct origin origin_unknown = {0, TELEM_PATH_LOST, 0, 0};

static struct adapter_device *_Atomic newest;

static struct adapter_device *find_device(uint32_t number)
{
    struct adapter_device *device = newest;

    while (device && device->number != number)
        device = device->older;
    return device;
}

static void register_device(struct adapter_device *device)
{
    char name[DEVICE_NAME_SIZE];
    telem_label label = {"device", adapter_device_name(name, device->number)};
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;

    options.labels = &label;
    options.label_count = 1;
    options.help = "Launches submitted and not yet in the figures";
    device->in_flight = telem_gauge_register("launches_in_flight", &options);
    options.unit = "ns";
    options.help = "Time in which the device ran any of the process's work";
    device->busy_ns = telem_counter_register("device_busy_ns", &options);
}

static struct adapter_device *add_device(uint32_t number)
{
    struct adapter_device *device = adapter_allocate(sizeof(*device));

    if (!device)
        return NULL;
    device->older = newest;
    device->number = number;
    register_device(device);
    /* Last: a thread that finds the device must find it whole. */
    newest = device;
    return device;
}

struct adapter_device *adapter_device(uint32_t number)
{
    struct adapter_device *device = find_device(number);

    if (device)
        return device;
    process_lock();
    device = find_device(number);
    if (!device)
        device = add_device(number);
    process_unlock();
    return device;
}

struct origin origin_here(void)
{
    return (struct origin){telem_span_current(), telem_span_path(), telem_now_ns(),
                           process_thread_id()};
}

struct origin origin_with_site(void)
{
    return (struct origin){telem_span_current(), telem_site_path(), telem_now_ns(),
                           process_thread_id()};
}

void work_count_bytes(enum transfer transfer, uint64_t bytes, uint64_t path)
{
    if (transfer == TRANSFER_UPLOAD)
        shared_counter_add(&adapter_metrics.upload_bytes, bytes, path);
    else if (transfer == TRANSFER_DOWNLOAD)
        shared_counter_add(&adapter_metrics.download_bytes, bytes, path);
    else if (transfer == TRANSFER_COPY)
        telem_counter_add_in(adapter_metrics.copy_bytes, bytes, path);
}

void work_set_times(struct work *work, const struct launch_times *times)
{
    struct device_clock once = {0};

    work->start_ns = device_clock_start(work->device ? &work->device->clock : &once, times);
    work->duration_ns = times->device_end_ns - times->device_start_ns;
    work->shift_ns = work->start_ns - times->device_start_ns;
}

void work_record_busy(const struct work *work)
{
    /* On the device's clock, where a correction of the offset opens no gap and makes no overlap. */
    uint64_t start_ns = work->start_ns - work->shift_ns;

    if (!work->device || work->start_ns == TELEM_UNKNOWN || work->duration_ns == TELEM_UNKNOWN)
        return;

    struct busy_growth growth =
        busy_add(&work->device->busy, start_ns, start_ns + work->duration_ns);

    if (growth.may_be_more)
        adapter_count_errors("unknown_overlap", 1);
    telem_counter_add(work->device->busy_ns, growth.ns);
}

void work_record_launch(const struct work *work, telem_kernel kernel, const uint64_t *values,
                        size_t value_count)
{
    telem_launch launch = TELEM_LAUNCH_INIT;

    launch.values = values;
    launch.value_count = value_count;
    launch.start_ns = work->start_ns;
    launch.duration_ns = work->duration_ns;
    launch.device = work->device ? work->device->number : TELEM_UNKNOWN;
    launch.stream = work->stream;
    launch.span = work->origin.span;
    launch.path = work->origin.path;
    launch.tid = work->origin.tid;
    telem_kernel_record(kernel, &launch);
    work_record_busy(work);
}

void work_record_transfer(const struct work *work, enum transfer transfer, uint64_t bytes)
{
    static const char *const names[] = {"upload", "download", "copy", "memset"};
    telem_stream_event event = TELEM_STREAM_EVENT_INIT;

    event.name = names[transfer];
    event.bytes = bytes;
    event.start_ns = work->start_ns;
    event.duration_ns = work->duration_ns;
    event.device = work->device ? work->device->number : TELEM_UNKNOWN;
    event.stream = work->stream;
    event.span = work->origin.span;
    event.tid = work->origin.tid;
    telem_stream_event_record(&event);
    work_record_busy(work);
}
