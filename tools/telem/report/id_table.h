/* A small value for each of millions of span ids, in little more room than the values take. */
#ifndef REPORT_ID_TABLE_H
#define REPORT_ID_TABLE_H

#include "base/keyed.h"

/* All zero is empty. */
struct id_table {
    struct keyed pages;
    /* The last two that were used: mostly those of a span and of its parent. */
    struct id_page {
        uint64_t first_id;
        char *values;
    } recent[2];
};

/* Whether one thread began both spans, or two that had one lane in turn. */
bool ids_share_thread(uint64_t one, uint64_t other);

/* The id's value, of `size` bytes that start as zeros. It never moves. */
void *id_table_get(struct id_table *table, uint64_t id, size_t size);
void id_table_free(struct id_table *table);

#endif
