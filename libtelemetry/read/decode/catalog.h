/*
 * Checked copies of a segment's strings and descriptors, each made once. Snapshots share them by
 * holding a reference: what is in the arena never changes or moves.
 */
#ifndef READ_DECODE_CATALOG_H
#define READ_DECODE_CATALOG_H

#include "../attach/segment.h"
#include "../base/sorted.h"
#include "entry.h"

/* What a walk over cells needs of a metric or row, packed to stay in the cache. */
struct brief {
    shm_ref descriptor;
    uint8_t kind; /* enum shm_kind */
    bool saturating;
};

struct catalog {
    struct arena arena;
    unsigned references;
    /* The rest is for the reader's thread alone. */
    struct list entries;      /* struct entry *, by number */
    struct list briefs;       /* struct brief, by number */
    struct sorted *order;     /* struct entry *, sorted; see catalog_sort() */
    size_t distinct_count;    /* so many at the front of `order` have no twin */
    struct list rows;         /* struct row_entry *, by number */
    struct list row_briefs;   /* struct brief, by number */
    struct sorted *row_order; /* struct row_entry *, by metric, breakdown and key */
    struct list known_cells;  /* by lane, a struct list; see known_cells.h */
    const struct description *last_described[TELEM_KIND_OP + 1]; /* by kind */
    struct known_string *strings;
    size_t string_count;
    size_t string_slots;
    uint64_t string_bytes;
};

struct catalog *catalog_new(void);
struct catalog *catalog_hold(struct catalog *catalog);
/* Any thread. NULL is ignored. */
void catalog_release(struct catalog *catalog);

/* Brings `order` and `row_order` up to date. False with no memory. */
bool catalog_sort(struct catalog *catalog);

/* These only inside segment_guarded(); after NULL or false, return segment_failure(). */

/* Stores the string at `ref`, or NULL for the reference 0. */
bool catalog_string(struct segment *segment, shm_ref ref, const char **text);

/* Adds the metrics that have been registered since the last call. */
bool catalog_sync(struct segment *segment);

/* The same for the rows, and so for their metrics. */
bool catalog_sync_rows(struct segment *segment);

/* The path that the producer keeps as `id`. A program can enter one that no row has: that is NULL.
 */
bool catalog_path(struct segment *segment, uint32_t id, const char *const **path, size_t *depth);

/* The metric with this id, which must be of this kind. */
const struct entry *catalog_entry(struct segment *segment, uint32_t id, telem_kind kind);

#endif
