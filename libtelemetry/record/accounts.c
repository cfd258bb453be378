#include "accounts.h"

#include "libtelemetry/plumbing/hash.h"
#include "metrics.h"
#include "storages.h"
#include "table.h"

struct levels {
    telem_gauge live;
    telem_gauge peak;
};

struct account {
    struct entry entry;
    telem_category category;
    struct levels of_category;
    struct levels of_device;
};

const char *accounts_category_name(telem_category category)
{
    static const char *const names[] = {"other", "parameter", "activation", "gradient",
                                        "optimizer"};

    return (unsigned)category <= TELEM_CATEGORY_OPTIMIZER ? names[category] : NULL;
}

static bool register_levels(struct levels *levels, const char *live, const char *peak,
                            const telem_label *labels, size_t label_count)
{
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;

    options.unit = "bytes";
    options.labels = labels;
    options.label_count = label_count;
    options.help = "Bytes allocated and not yet freed";
    levels->live = telem_gauge_register(live, &options);
    options.help = "The most bytes that were live at once in one process";
    options.combine = TELEM_COMBINE_MAX;
    levels->peak = telem_gauge_register(peak, &options);
    return levels->live.id && levels->peak.id;
}

static COLD const struct account *open_account(struct process *process, const struct key *key,
                                               telem_category category)
{
    const telem_label labels[] = {{"device", key->parts[0]}, {"category", key->parts[1]}};
    struct levels of_category;
    struct levels of_device;

    if (!register_levels(&of_category, "memory_live_bytes", "memory_peak_bytes", labels, 2) ||
        !register_levels(&of_device, "device_live_bytes", "device_peak_bytes", labels, 1) ||
        !process_lock(process))
        return NULL;

    struct account *account = table_find(key);

    if (!account && (account = table_make(process, key, sizeof *account))) {
        account->category = category;
        account->of_category = of_category;
        account->of_device = of_device;
        table_add(&account->entry);
    }
    process_unlock(process);
    return account;
}

static const struct account *find_account(struct process *process, const telem_memory *memory)
{
    const char *parts[] = {memory->device, accounts_category_name(memory->category)};
    struct key key = {TABLE_MEMORY_ACCOUNT, 2, parts, 0};

    if (!table_hash(process, &key))
        return NULL;

    const struct account *account = table_find(&key);

    return account ? account : open_account(process, &key, memory->category);
}

static uint64_t storage_key(const telem_memory *memory)
{
    return hash_words(hash_words(0, memory->device, strlen(memory->device)), memory->storage_id,
                      strlen(memory->storage_id));
}

static uint64_t move_levels(struct process *process, struct levels levels, double bytes)
{
    double live = metrics_gauge_add(process, levels.live, bytes);

    if (bytes > 0)
        metrics_gauge_raise(process, levels.peak, live);
    if (live >= 0x1p64)
        return TELEM_UNKNOWN;
    return live > 0 ? (uint64_t)live : 0;
}

static struct memory_change counted(struct process *process, struct storage storage, double sign)
{
    const struct account *account = storage.account;
    struct memory_change change = {true, account->category, storage.bytes, 0, 0};

    change.live_bytes = move_levels(process, account->of_category, sign * (double)storage.bytes);
    change.device_live_bytes =
        move_levels(process, account->of_device, sign * (double)storage.bytes);
    return change;
}

static struct memory_change not_counted(const telem_memory *memory)
{
    return (struct memory_change){false, memory->category, memory->bytes, TELEM_UNKNOWN,
                                  TELEM_UNKNOWN};
}

struct memory_change accounts_alloc(struct process *process, const telem_memory *memory)
{
    struct storage storage = {memory->bytes, find_account(process, memory)};

    if (storage.account) {
        enum storages_result result = storages_add(process, storage_key(memory), storage);

        if (result == STORAGE_ADDED)
            return counted(process, storage, 1);
        if (result == STORAGE_ALREADY_LIVE)
            return not_counted(memory);
        process_error(process, SHM_ERROR_TOO_MANY_STORAGES);
    }
    process_set_flag(process, SHM_FLAG_MEMORY_PARTIAL);
    return not_counted(memory);
}

struct memory_change accounts_free(struct process *process, const telem_memory *memory)
{
    struct storage storage;

    return storages_take(process, storage_key(memory), &storage) ? counted(process, storage, -1)
                                                                 : not_counted(memory);
}
