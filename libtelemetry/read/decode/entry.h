/* What the catalog knows of one metric or row: all but its figures. */
#ifndef READ_DECODE_ENTRY_H
#define READ_DECODE_ENTRY_H

#include <math.h>

#include "../metric/rows.h"

/* What metrics that are registered one after another mostly have in common, and then share. */
struct description {
    const char *precision;
    const char *unit;
    const char *help;
    const char *const *keys; /* kernels and ops: of the shape, then of the tuning */
    uint8_t key_count;
    uint8_t shape_count;
    uint8_t label_count;
    uint8_t kind;    /* telem_kind */
    uint8_t combine; /* telem_combine */
    bool higher_is_better;
    bool saturating;
    bool has_rows[TELEM_BREAKDOWNS];
};

/* Small, since every snapshot passes over all of them. */
struct entry {
    const char *name;
    const telem_label *labels;
    const struct description *description;
    uint32_t number; /* its id less one */
    uint32_t hash;   /* of what telem_metric_compare() reads */
};

/* A row of a breakdown; see shm/breakdown.h. */
struct row_entry {
    telem_row row; /* with no figures */
    const struct entry *of;
    uint32_t number; /* its id less one */
    telem_by by;
    /* For the reader's thread alone. */
    uint32_t parent; /* the id of the row that is its path, or 0 */
    /* Of a timer's row: the path of what lies inside, once it is needed. */
    const char *const *inner_path;
};

/* Makes `metric` the entry's, with no figures and with empty rows. */
static inline void entry_metric(const struct entry *entry, telem_metric *metric)
{
    const struct description *description = entry->description;

    metric->kind = description->kind;
    metric->name = entry->name;
    metric->labels = entry->labels;
    metric->label_count = description->label_count;
    metric->precision = description->precision;
    metric->unit = description->unit;
    metric->help = description->help;
    metric->higher_is_better = description->higher_is_better;
    metric->saturating = description->saturating;
    metric->detached = false;
    metric->entered = false;
    metric->combine = description->combine;
    metric->tally = (telem_tally){0};
    metric->level = NAN;
    metric->buckets = NULL;
    metric->bucket_count = 0;
    metric->stated_ns = NULL;
    for (telem_by by = 0; by < TELEM_BREAKDOWNS; by++)
        metric->by[by] = (telem_rows){description->has_rows[by] ? rows_empty : NULL, 0};
}

/* Strings count as equal only if they are at one address. */
bool description_equals(const struct description *left, const struct description *right);

/* As telem_metric_compare(). */
int entry_compare(const struct entry *left, const struct entry *right);

#endif
