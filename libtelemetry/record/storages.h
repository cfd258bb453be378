/* The live storages: two lock-free tables of fixed size, keyed by a hash of device and id. */
#ifndef RECORD_STORAGES_H
#define RECORD_STORAGES_H

#include "process.h"

struct storage {
    uint64_t bytes;
    const struct account *account;
};

enum storages_result { STORAGE_ADDED, STORAGE_ALREADY_LIVE, STORAGES_FULL };

/* Of threads that add the same key at once, one succeeds. */
enum storages_result storages_add(struct process *process, uint64_t key, struct storage storage);

/* False if the key is not live. */
bool storages_take(struct process *process, uint64_t key, struct storage *storage);

#endif
