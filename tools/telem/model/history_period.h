/* What was recorded in a period of time: compact enough to keep for hours, and quick to join. */
#ifndef MODEL_HISTORY_PERIOD_H
#define MODEL_HISTORY_PERIOD_H

#include <telemetry/reader.h>

/* One metric's figures. A period has none for a metric that recorded nothing, unless a gauge. */
struct period_entry {
    uint64_t key;
    uint64_t count; /* or a counter's value */
    uint64_t timed_count;
    union {
        uint64_t total_ns;
        double level;
    };
    float longest_ns; /* of its samples, about */
    uint32_t first_bucket;
};

struct period {
    uint64_t start_ns;
    uint64_t end_ns;
    struct period_entry *entries; /* by key */
    size_t count;
    uint64_t *buckets;
    size_t bucket_count;
    bool thinned; /* the kernels' buckets were given up for room */
};

/* The same for one metric in any process and any run of telem. */
uint64_t period_key(const telem_metric *metric);

/* The key of all kernels together, which has no buckets. */
extern const uint64_t period_all_kernels;

/* Whether it is the adapters' counter of a device's busy time. */
bool metric_is_busy_time(const telem_metric *metric);

/* A process's metrics in the order of their keys. It starts as {0}; free() its items. */
struct key_order {
    struct keyed_index {
        uint64_t key;
        size_t index;
    } * items;
    size_t count;
};

/*
 * The figures of a snapshot of one process, with no times. `order` is kept from call to call, since
 * keys are dear to make.
 */
struct period period_of(const telem_snapshot *gain, struct key_order *order);

enum joining {
    JOIN_LATER, /* each follows the one before */
    JOIN_BESIDE /* they are of different processes */
};

/* From the start of the first to the end of the last. */
struct period period_join(const struct period *const *periods, size_t count, enum joining joining);

/* Gives up the kernels' buckets. */
void period_thin(struct period *period);

void period_drop_gauges(struct period *period);

const struct period_entry *period_find(const struct period *period, uint64_t key);

/* The same, trying `*place` first, and leaving there where it was found: periods are much alike. */
const struct period_entry *period_find_near(const struct period *period, uint64_t key,
                                            size_t *place);

/* Gives `metric` the figures of this period, and no rows. The caller frees its new buckets. */
void period_figures(const struct period *period, uint64_t key, telem_metric *metric);

struct period period_copy(const struct period *period);
size_t period_bytes(const struct period *period);
void period_free(struct period *period);

#endif
