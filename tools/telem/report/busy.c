#include "report/busy.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "model/record.h"

struct busy_interval {
    uint64_t start_ns;
    uint64_t end_ns;
};

static void add_interval(struct busy *busy, struct busy_device wanted, uint64_t start_ns,
                         uint64_t duration_ns)
{
    bool added;

    if (start_ns == TELEM_UNKNOWN || duration_ns == TELEM_UNKNOWN)
        return;
    wanted.device = keyed_intern_text(&busy->names, wanted.device);
    wanted.clock = keyed_intern_text(&busy->names, wanted.clock);
    keyed_bytes(&busy->devices, &wanted, offsetof(struct busy_device, count));

    struct busy_device *device = keyed_get(&busy->devices, sizeof *device, &added);
    if (added) {
        *device = wanted;
        list_add(&busy->all, device);
    }
    device->intervals = memory_reserve(device->intervals, &device->capacity, device->count + 1,
                                       sizeof *device->intervals);
    device->intervals[device->count++] =
        (struct busy_interval){start_ns, add_saturating(start_ns, duration_ns)};
}

/* Of a launch, or of an event that moves bytes; else TELEM_UNKNOWN. */
static uint64_t device_of_work(const telem_record *record)
{
    if (record->launch)
        return record->launch->device;
    if (record->type == TELEM_RECORD_STREAM_EVENT && record_uint(record, "bytes") != TELEM_UNKNOWN)
        return record_uint(record, "device");
    return TELEM_UNKNOWN;
}

void busy_add(struct busy *busy, const telem_record *record)
{
    struct busy_device wanted = {.process = record->process, .source = "intervals"};
    char number[sizeof "18446744073709551615"];
    uint64_t device = device_of_work(record);

    if (record->type == TELEM_RECORD_DEVICE_INTERVAL) {
        wanted.device = record_text(record, "device");
        wanted.clock = record_text(record, "clock");
        add_interval(busy, wanted, record_uint(record, "device_start_ns"),
                     record_uint(record, "device_duration_ns"));
    } else if (device != TELEM_UNKNOWN) {
        (void)snprintf(number, sizeof number, "%" PRIu64, device);
        wanted.device = number;
        wanted.source = "launches";
        add_interval(busy, wanted, record->time_ns, record->duration_ns);
    }
}

static int by_start(const void *left, const void *right)
{
    return compare_numbers(((const struct busy_interval *)left)->start_ns,
                           ((const struct busy_interval *)right)->start_ns);
}

static void unite(struct busy_device *device)
{
    uint64_t until_ns = 0;

    qsort(device->intervals, device->count, sizeof *device->intervals, by_start);
    for (size_t i = 0; i < device->count; i++) {
        const struct busy_interval *interval = &device->intervals[i];

        if (interval->start_ns > until_ns)
            until_ns = interval->start_ns;
        if (interval->end_ns > until_ns) {
            device->busy_ns += interval->end_ns - until_ns;
            until_ns = interval->end_ns;
        }
    }
    device->extent_ns = until_ns - device->intervals[0].start_ns;
    device->share = device->extent_ns ? (double)device->busy_ns / (double)device->extent_ns : NAN;
    free(device->intervals);
    device->intervals = NULL;
}

void busy_end_process(struct busy *busy)
{
    for (; busy->united < busy->all.count; busy->united++)
        unite(busy->all.at[busy->united]);
}

void busy_free(struct busy *busy)
{
    free(busy->all.at);
    keyed_free(&busy->devices, NULL);
    keyed_free(&busy->names, NULL);
}
