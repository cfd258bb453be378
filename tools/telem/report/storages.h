/* Peak memory, from the gauges, and what was live at the peak, from the records. */
#ifndef TELEM_REPORT_STORAGES_H
#define TELEM_REPORT_STORAGES_H

#include "report/span_tree.h"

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

struct storage_list {
    struct storage *items;
    size_t count;
    size_t capacity;
};

struct category_memory {
    const char *category;
    uint64_t peak_bytes;
    uint64_t live_bytes;
};

struct device_memory {
    const telem_process *process;
    const char *device;
    uint64_t peak_bytes;
    uint64_t live_bytes;
    struct keyed categories; /* each a struct category_memory */
    /* The alloc that first reached the peak. `storage_id` is NULL if its record is lost. */
    struct storage peak;
    /* In the end those that were live at the peak, the largest first; until then, all. */
    struct storage_list storages;
    /* Of the peak, in no storage of that list; TELEM_UNKNOWN if the list holds too much. */
    uint64_t unlisted_bytes;
    uint64_t highest_seen_bytes;
};

/* All zero is empty. */
struct storages {
    struct keyed devices; /* each a struct device_memory */
    struct storage_list unmatched_frees;
    struct keyed positions; /* of each storage id's latest alloc in its device's list */
    uint64_t record_count;
    struct copies copies;
};

/* Takes an alloc or a free. Its process must outlive `storages`, as must the snapshot. */
void storages_add(struct storages *storages, const telem_record *record);
void storages_add_gauges(struct storages *storages, const telem_snapshot *snapshot);

/* Call it once, after the last record and with the finished tree. */
void storages_finish(struct storages *storages, struct span_tree *spans);
void storages_free(struct storages *storages);

#endif
