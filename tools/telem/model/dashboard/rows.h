/* The rows of the dashboards' tables. text/board_columns.c declares how each is shown. */
#ifndef MODEL_DASHBOARD_ROWS_H
#define MODEL_DASHBOARD_ROWS_H

#include "base/text.h"
#include "model/dashboard/changes.h"
#include "model/figures.h"

/* The first four are in the order of telem_kind. */
enum section {
    SECTION_COUNTERS,
    SECTION_GAUGES,
    SECTION_TIMERS,
    SECTION_KERNELS,
    SECTION_LAUNCHES,
    SECTION_SPANS,
    SECTION_DEVICES,
    SECTION_SPREAD,
    SECTION_PROCESSES,
    SECTION_CHANGES, /* in the chosen stretch */
    SECTION_SHAPES,  /* of one metric, as are the next two */
    SECTION_PATHS,
    SECTION_SITES,
    SECTION_COUNT
};

/* The page also sorts by the last two. */
#define SORT_CHOICES "time|name|rate|count|p99"
enum sort { SORT_TIME, SORT_NAME, SORT_RATE, SORT_COUNT, SORT_P99, SORT_P50, SORT_MEAN, SORT_KEYS };
extern const char *const sort_names[SORT_KEYS];

struct arrangement {
    void (*spell)(struct text *out, const telem_metric *metric); /* makes a row's title */
    const char *filter; /* a part of the title as a row shows it, in any case; or a glob */
    enum sort sort;
    bool reversed;
    bool whole_lives;  /* of metrics, also if a stretch is chosen */
    size_t most_shown; /* unless 0: later metrics may lack their rates and trends */
};

/* What a section has no use for is zero. */
struct row {
    union {
        struct figures figures;
        telem_launch_record launch;
        telem_open_span span;
        struct spread spread;
        struct change change;
    };
    char *title;
    uint64_t key;
    double share;   /* of the time that passed, in which a device was busy */
    double portion; /* of all kernels' time, or of its metric's total */
    struct point trend[HISTORY_RECENT];
    const struct member *member;
    uint64_t now_ns; /* the member's */
    telem_process process;
    telem_state state; /* as it is shown */
    bool of_copy;
    struct position position;
    bool odd;
    double in_flight;
    double order;
    size_t index;
};

struct rows {
    struct row *items;
    size_t count;
    size_t capacity;
    size_t unfiltered_count;
    bool own_buckets;
};

/* Those that pass the filter, in order. Launches: the latest few. Processes are never filtered. */
struct rows rows_of(const struct board *board, enum section section,
                    const struct arrangement *arrangement);

/* A metric's shapes, paths or sites in `figures`, the largest first. */
struct rows rows_of_metric(const telem_snapshot *figures, const struct row *of,
                           enum section section);

/* The row of the metric with this key, or NULL. */
const struct row *rows_find(const struct rows *rows, uint64_t key);

void rows_free(struct rows *rows);

#endif
