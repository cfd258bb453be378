#include "storages.h"

#include "private.h"

/*
 * A key lives within reach of its home, in the small table or else in the large one. That takes
 * megabytes of address space, so it is made only for a key that finds no place in the small one.
 * With it at most a quarter full, the chance that all slots in reach are taken is below one in
 * 10^13.
 */
#define SMALL_HOMES 2048
#define SMALL_REACH 16
#define LARGE_HOMES_PER_STORAGE 4
#define LARGE_REACH 48

enum tier { SMALL, LARGE, TIERS };

/* A slot's tag is 0 or a key whose low bits are one of these. */
enum state { CLAIMED = 1, LIVE = 2, LEAVING = 3, STATE_MASK = 3 };

struct storages {
    uint64_t live_count; /* in the small table, for both */
    size_t home_count;
    size_t reach;
    struct storage *values;
    uint64_t tags[];
};

/* The slots of one table in which a key may be; none if the table is not made. */
struct reach {
    uint64_t *tags;
    struct storage *values;
    size_t count;
};

/* `tag` is NULL for none. */
struct slot {
    uint64_t *tag;
    struct storage *value;
};

/* Sequentially consistent, as tags are: a claim in a new table must not go unseen. */
static struct storages *table_of(const struct process *process, enum tier tier)
{
    return __atomic_load_n(&process->storages[tier], __ATOMIC_SEQ_CST);
}

static COLD bool make_table(struct process *process, enum tier tier)
{
    if (load_relaxed(&process->lacks_storages) || !process_lock(process))
        return false;

    size_t large_homes = process->settings.options.max_storages * LARGE_HOMES_PER_STORAGE;
    size_t home_count = tier == SMALL ? SMALL_HOMES : large_homes;
    size_t reach = tier == SMALL ? SMALL_REACH : LARGE_REACH;
    size_t slots_bytes = (home_count + reach) * (sizeof(uint64_t) + sizeof(struct storage));
    struct storages *table = process->storages[tier];

    if (!table && (table = private_map_wiped(sizeof *table + slots_bytes))) {
        table->home_count = home_count;
        table->reach = reach;
        table->values = (struct storage *)(table->tags + home_count + reach);
        __atomic_store_n(&process->storages[tier], table, __ATOMIC_SEQ_CST);
    }
    store_relaxed(&process->lacks_storages, !table);
    process_unlock(process);
    return table != NULL;
}

static struct reach reach_of(const struct process *process, enum tier tier, uint64_t key)
{
    struct storages *table = table_of(process, tier);

    if (!table)
        return (struct reach){0};

    size_t home = (key >> 2) % table->home_count;

    return (struct reach){table->tags + home, table->values + home, table->reach};
}

static uint64_t tag_of(uint64_t key, enum state state)
{
    return (key & ~(uint64_t)STATE_MASK) | state;
}

/*
 * All accesses to tags are sequentially consistent: of two threads that each claim a slot and then
 * look for the other's, at least one must see it. That also orders a slot's value with its tag.
 */
static uint64_t load_tag(const uint64_t *tag)
{
    return __atomic_load_n(tag, __ATOMIC_SEQ_CST);
}

static bool swap_tag(uint64_t *tag, uint64_t expected, uint64_t value) /* NOLINT(*-non-const-*) */
{
    return __atomic_compare_exchange_n(tag, &expected, value, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
}

static void free_tag(uint64_t *tag) /* NOLINT(*-non-const-*) */
{
    __atomic_store_n(tag, 0, __ATOMIC_SEQ_CST);
}

/* Changes the first tag within the key's reach that is `from`. */
static struct slot swap_first(const struct process *process, uint64_t key, uint64_t from,
                              uint64_t to)
{
    for (enum tier tier = SMALL; tier < TIERS; tier++) {
        struct reach reach = reach_of(process, tier, key);

        for (size_t i = 0; i < reach.count; i++) {
            if (load_tag(&reach.tags[i]) == from && swap_tag(&reach.tags[i], from, to))
                return (struct slot){&reach.tags[i], &reach.values[i]};
        }
    }
    return (struct slot){0};
}

static bool is_live(const struct process *process, uint64_t key)
{
    return swap_first(process, key, tag_of(key, LIVE), tag_of(key, LIVE)).tag != NULL;
}

/* Claims a free slot, and makes a table where that takes one. */
static struct slot claim(struct process *process, uint64_t key)
{
    for (;;) {
        enum tier missing = SMALL;

        while (missing < TIERS && table_of(process, missing))
            missing++;

        struct slot slot = swap_first(process, key, 0, tag_of(key, CLAIMED));

        if (slot.tag || missing == TIERS || !make_table(process, missing))
            return slot;
    }
}

/* A claim yields to a live key and to an earlier slot's claim, and cancels a later slot's. */
static bool claim_stands(const struct process *process, const uint64_t *own, uint64_t key)
{
    bool is_later = false;

    for (enum tier tier = SMALL; tier < TIERS; tier++) {
        struct reach reach = reach_of(process, tier, key);

        for (size_t i = 0; i < reach.count; i++) {
            uint64_t *other = &reach.tags[i];
            uint64_t tag = load_tag(other);

            if (other == own) {
                is_later = true;
                continue;
            }
            if (tag == tag_of(key, CLAIMED) && !is_later)
                return false;
            if (tag == tag_of(key, CLAIMED) && !swap_tag(other, tag, tag_of(key, LEAVING)))
                tag = load_tag(other);
            if (tag == tag_of(key, LIVE))
                return false;
        }
    }
    return true;
}

enum storages_result storages_add(struct process *process, uint64_t key, struct storage storage)
{
    struct slot own = claim(process, key);
    enum storages_result result = STORAGE_ALREADY_LIVE;

    if (!own.tag)
        return is_live(process, key) ? STORAGE_ALREADY_LIVE : STORAGES_FULL;
    if (claim_stands(process, own.tag, key)) {
        uint64_t *live_count = &table_of(process, SMALL)->live_count;

        *own.value = storage;
        if (add_relaxed(live_count, 1) > process->settings.options.max_storages)
            result = STORAGES_FULL;
        else if (swap_tag(own.tag, tag_of(key, CLAIMED), tag_of(key, LIVE)))
            return STORAGE_ADDED;
        add_relaxed(live_count, UINT64_MAX);
    }
    free_tag(own.tag);
    return result;
}

bool storages_take(struct process *process, uint64_t key, struct storage *storage)
{
    struct slot found = swap_first(process, key, tag_of(key, LIVE), tag_of(key, LEAVING));

    if (!found.tag)
        return false;
    *storage = *found.value;
    free_tag(found.tag);
    add_relaxed(&table_of(process, SMALL)->live_count, UINT64_MAX);
    return true;
}
