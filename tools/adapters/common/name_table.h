/* Names that are added and never removed, so that finding one takes no lock. */
#ifndef ADAPTERS_COMMON_NAME_TABLE_H
#define ADAPTERS_COMMON_NAME_TABLE_H

#include <stdint.h>

enum { NAME_TABLE_BUCKETS = 4096 };

struct name_entry {
    const struct name_entry *next;
    const void *scope; /* equal names in different scopes are different entries */
    uint32_t value;
    char name[];
};

struct name_table {
    const struct name_entry *_Atomic buckets[NAME_TABLE_BUCKETS];
};

const struct name_entry *name_table_find(struct name_table *table, const void *scope,
                                         const char *name);

/* With process_lock() held. Returns the entry, an earlier one if any, or NULL without memory. */
const struct name_entry *name_table_add(struct name_table *table, const void *scope,
                                        const char *name, uint32_t value);

#endif
