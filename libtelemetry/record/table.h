/* Lock-free lookup by a list of strings. Nothing is ever removed, and a fork inherits it all. */
#ifndef RECORD_TABLE_H
#define RECORD_TABLE_H

#include <urcu/rculfhash.h>

#include "process.h"

enum table_space {
    TABLE_STRING,
    TABLE_METRIC_NAME,
    TABLE_METRIC,
    TABLE_MEMORY_ACCOUNT,
    TABLE_KERNEL, /* plus the number of its shape keys */
};

struct key {
    uint32_t space;
    uint32_t count;
    const char *const *parts; /* which may be NULL */
    uint64_t hash;
};

/* The first member of whatever the table holds. */
struct entry {
    struct cds_lfht_node node;
    struct key key;
};

/* Fills in the hash. False, with the error counted, if a part is too long. */
bool table_hash(struct process *process, struct key *key);

/* Any thread, without the lock. */
void *table_find(const struct key *key);

/* A zeroed object of `size` bytes that starts with an entry with a copy of `key`, or NULL. Needs
 * the lock. */
void *table_make(struct process *process, const struct key *key, size_t size);

/* Publishes what table_make() returned, under the same hold of the lock. */
void table_add(struct entry *entry);

#endif
