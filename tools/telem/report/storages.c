#include "report/storages.h"

#include <string.h>

#include "model/figures.h"
#include "model/record.h"

static struct device_memory *device_of(struct storages *storages, const telem_process *process,
                                       const char *name)
{
    bool added;

    keyed_text(&storages->devices, process->id);
    keyed_text(&storages->devices, name);

    struct device_memory *device = keyed_get(&storages->devices, sizeof *device, &added);
    if (added)
        device->all =
            (struct memory_use){process, keyed_intern_text(&storages->names, name), "all"};
    return device;
}

static const char *copy_field(struct storages *storages, const telem_record *record,
                              const char *key)
{
    return keyed_intern_text(&storages->names, record_text(record, key));
}

static struct storage *append(struct storages *storages, struct list *list,
                              const telem_record *record)
{
    struct storage *storage = memory_zeroed(1, sizeof *storage);

    *storage = (struct storage){
        .process = record->process,
        .device = copy_field(storages, record, "device"),
        .storage_id = copy_field(storages, record, "storage_id"),
        .tensor_id = copy_field(storages, record, "tensor_id"),
        .op_name = copy_field(storages, record, "op_name"),
        .category = copy_field(storages, record, "category"),
        .bytes = record_uint(record, "bytes"),
        .time_ns = record->time_ns,
        .span_id = record->parent,
        .allocated_at = storages->record_count,
        .freed_at = UINT64_MAX,
    };
    list_add(list, storage);
    return storage;
}

void storages_add(struct storages *storages, const telem_record *record)
{
    bool is_alloc = record->type == TELEM_RECORD_ALLOC;

    storages->record_count++;
    if (!record_flag(record, "counted")) {
        if (!is_alloc)
            append(storages, &storages->unmatched_frees, record);
        return;
    }

    struct device_memory *device =
        device_of(storages, record->process, record_text(record, "device"));
    keyed_number(&storages->latest, (uintptr_t)device);
    keyed_text(&storages->latest, record_text(record, "storage_id"));

    /* An alloc of a storage that seems live means that the record of its free is lost. */
    struct storage **latest = keyed_get(&storages->latest, sizeof(struct storage *), NULL);
    if (*latest)
        (*latest)->freed_at = storages->record_count;
    *latest = is_alloc ? append(storages, &device->storages, record) : NULL;

    uint64_t live_bytes = known_or_zero(record_uint(record, "device_live_bytes"));
    if (is_alloc && (live_bytes > device->highest_seen_bytes || !device->peak.storage_id)) {
        device->highest_seen_bytes = live_bytes;
        device->peak = **latest;
    }
}

static uint64_t gauge_bytes(const telem_metric *gauge)
{
    if (gauge && gauge->level >= 0 && gauge->level < 0x1p64)
        return (uint64_t)gauge->level;
    return TELEM_UNKNOWN;
}

static void add_gauge(struct storages *storages, const telem_process *process,
                      const telem_snapshot *snapshot, const telem_metric *peak)
{
    const char *name = metric_label(peak, "device");
    const char *category = metric_label(peak, "category");
    bool whole = strcmp(peak->name, "device_peak_bytes") == 0;

    if (!name || !(whole || (category && strcmp(peak->name, "memory_peak_bytes") == 0)))
        return;

    struct device_memory *device = device_of(storages, process, name);
    struct memory_use *use = whole ? &device->all : memory_zeroed(1, sizeof *use);
    if (!whole) {
        *use = device->all;
        use->category = keyed_intern_text(&storages->names, category);
        list_add(&device->categories, use);
    }
    use->peak_bytes = gauge_bytes(peak);
    use->live_bytes = gauge_bytes(telem_snapshot_find(
        snapshot, TELEM_KIND_GAUGE, whole ? "device_live_bytes" : "memory_live_bytes", peak->labels,
        peak->label_count));
}

static int by_bytes(const void *opaque_left, const void *opaque_right)
{
    const struct storage *left = *(struct storage *const *)opaque_left;
    const struct storage *right = *(struct storage *const *)opaque_right;
    int order = compare_numbers(right->bytes, left->bytes);

    return order ? order : compare_numbers(left->allocated_at, right->allocated_at);
}

static void keep_live_at_peak(struct device_memory *device, struct span_records *spans)
{
    struct list *list = &device->storages;
    uint64_t listed_bytes = 0;
    size_t kept = 0;

    /* The gauges are read before the records, and a live producer goes on in between. */
    if (device->highest_seen_bytes > device->all.peak_bytes)
        device->all.peak_bytes = device->highest_seen_bytes;
    if (device->highest_seen_bytes < device->all.peak_bytes)
        device->peak = (struct storage){.time_ns = TELEM_UNKNOWN};
    device->peak.span = span_records_find(spans, device->peak.span_id);
    for (size_t i = 0; i < list->count; i++) {
        struct storage *storage = list->at[i];

        if (storage->allocated_at > device->peak.allocated_at ||
            storage->freed_at <= device->peak.allocated_at) {
            free(storage);
            continue;
        }
        listed_bytes = add_saturating(listed_bytes, storage->bytes);
        storage->span = span_records_find(spans, storage->span_id);
        list->at[kept++] = storage;
    }
    list->count = kept;
    list_sort(list, by_bytes);
    device->unlisted_bytes = listed_bytes > device->all.peak_bytes
                                 ? TELEM_UNKNOWN
                                 : device->all.peak_bytes - listed_bytes;
}

void storages_end_process(struct storages *storages, const telem_process *process,
                          const telem_snapshot *snapshot, struct span_records *spans)
{
    const telem_metric *metric;

    for (size_t i = 0; (metric = telem_snapshot_metric(snapshot, i)); i++)
        if (metric->kind == TELEM_KIND_GAUGE)
            add_gauge(storages, process, snapshot, metric);
    for (struct device_memory *device = keyed_next(&storages->devices, storages->last_ended);
         device; device = keyed_next(&storages->devices, device)) {
        keep_live_at_peak(device, spans);
        storages->last_ended = device;
    }
    for (size_t i = storages->unmatched_frees.count; i-- > 0;) {
        struct storage *storage = storages->unmatched_frees.at[i];

        if (storage->process != process)
            break;
        storage->span = span_records_find(spans, storage->span_id);
    }
    keyed_free(&storages->latest, NULL);
}

static void release_device(void *value)
{
    list_free_all(&((struct device_memory *)value)->categories);
    list_free_all(&((struct device_memory *)value)->storages);
}

void storages_free(struct storages *storages)
{
    keyed_free(&storages->devices, release_device);
    keyed_free(&storages->names, NULL);
    list_free_all(&storages->unmatched_frees);
}
