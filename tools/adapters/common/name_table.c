#include "common/name_table.h"

#include <stdatomic.h>
#include <string.h>

#include "common/adapter.h"
#include "libtelemetry/plumbing/hash.h"

static size_t bucket_of(const char *name)
{
    return hash_string(name) % NAME_TABLE_BUCKETS;
}

const struct name_entry *name_table_find(struct name_table *table, const void *scope,
                                         const char *name)
{
    const struct name_entry *entry = atomic_load(&table->buckets[bucket_of(name)]);

    while (entry && (entry->scope != scope || strcmp(entry->name, name) != 0))
        entry = entry->next;
    return entry;
}

const struct name_entry *name_table_add(struct name_table *table, const void *scope,
                                        const char *name, uint32_t value)
{
    const struct name_entry *earlier = name_table_find(table, scope, name);
    size_t size = strlen(name) + 1;
    size_t bucket = bucket_of(name);
    struct name_entry *entry;

    if (earlier)
        return earlier;
    entry = adapter_allocate(sizeof(*entry) + size);
    if (!entry)
        return NULL;
    entry->next = atomic_load(&table->buckets[bucket]);
    entry->scope = scope;
    entry->value = value;
    memcpy(entry->name, name, size);
    /* Last: a thread that finds the entry must find it whole. */
    atomic_store(&table->buckets[bucket], entry);
    return entry;
}
