/* Peak memory, from the gauges, and what was live at the peak, from the records. */
#ifndef REPORT_STORAGES_H
#define REPORT_STORAGES_H

#include "report/span_records.h"

/* An alloc, or a free without one. */
struct storage {
    const telem_process *process;
    const char *device;
    const char *storage_id;
    const char *tensor_id;
    const char *op_name;
    const char *category;
    uint64_t bytes;
    uint64_t time_ns;
    uint64_t span_id;
    const struct span_node *span;
    uint64_t allocated_at; /* in the count of memory records */
    uint64_t freed_at;
};

struct memory_use {
    const telem_process *process;
    const char *device;
    const char *category;
    uint64_t peak_bytes;
    uint64_t live_bytes;
};

struct device_memory {
    struct memory_use all;
    struct list categories; /* of struct memory_use */
    /* The alloc that first reached the peak. `storage_id` is NULL if its record is lost. */
    struct storage peak;
    /* In the end those that were live at the peak, the largest first; until then, all. */
    struct list storages;
    /* Of the peak, in no storage of that list; TELEM_UNKNOWN if the list holds too much. */
    uint64_t unlisted_bytes;
    uint64_t highest_seen_bytes;
};

/* All zero is empty. */
struct storages {
    struct keyed devices;                   /* each a struct device_memory */
    const struct device_memory *last_ended; /* those after it are of the process in hand */
    struct list unmatched_frees;
    struct keyed latest; /* each storage id's latest alloc, while that is live */
    uint64_t record_count;
    struct keyed names;
};

/* Takes an alloc or a free. Its process must outlive `storages`. */
void storages_add(struct storages *storages, const telem_record *record);

/* Call it after each process's last record, with its snapshot and its spans. */
void storages_end_process(struct storages *storages, const telem_process *process,
                          const telem_snapshot *snapshot, struct span_records *spans);
void storages_free(struct storages *storages);

#endif
