#include "storages.h"

#include "private.h"

/*
 * A key lives anywhere within REACH slots of its home. With the table at most a quarter full, the
 * chance that all of them are taken is below one in 10^13.
 */
#define SLOTS_PER_STORAGE 4
#define REACH 48

/* A slot's tag is 0 or a key whose low bits are one of these. */
enum state { CLAIMED = 1, LIVE = 2, LEAVING = 3, STATE_MASK = 3 };

struct storages {
    uint64_t live_count;
    uint64_t limit;
    size_t home_count;
    struct storage *values;
    uint64_t tags[];
};

static COLD struct storages *make_table(struct process *process)
{
    if (load_relaxed(&process->lacks_storages) || !process_lock(process))
        return NULL;

    struct storages *table = process->storages;
    uint64_t limit = process->settings.options.max_storages;
    size_t slots = limit * SLOTS_PER_STORAGE + REACH;

    if (!table && (table = private_map_wiped(
                       sizeof *table + slots * (sizeof(uint64_t) + sizeof(struct storage))))) {
        table->limit = limit;
        table->home_count = slots - REACH;
        table->values = (struct storage *)(table->tags + slots);
        /* Release: a thread that finds the table must find its sizes. */
        store_release(&process->storages, table);
    }
    store_relaxed(&process->lacks_storages, !table);
    process_unlock(process);
    return table;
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

/* Changes the first tag within reach that is `from`. Returns its place, or REACH. */
static size_t swap_first(uint64_t *tags, uint64_t from, uint64_t to)
{
    size_t i = 0;

    while (i < REACH && !(load_tag(&tags[i]) == from && swap_tag(&tags[i], from, to)))
        i++;
    return i;
}

static bool is_live(const uint64_t *tags, uint64_t key)
{
    for (size_t i = 0; i < REACH; i++) {
        if (load_tag(&tags[i]) == tag_of(key, LIVE))
            return true;
    }
    return false;
}

/* A claim yields to a live key and to an earlier slot's claim, and cancels a later slot's. */
static bool claim_stands(uint64_t *tags, size_t own, uint64_t key)
{
    for (size_t i = 0; i < REACH; i++) {
        uint64_t tag = load_tag(&tags[i]);

        if (tag == tag_of(key, CLAIMED) && i > own &&
            !swap_tag(&tags[i], tag, tag_of(key, LEAVING)))
            tag = load_tag(&tags[i]);
        if (tag == tag_of(key, LIVE) || (tag == tag_of(key, CLAIMED) && i < own))
            return false;
    }
    return true;
}

enum storages_result storages_add(struct process *process, uint64_t key, struct storage storage)
{
    /* Acquire: see make_table(). */
    struct storages *table = load_acquire(&process->storages);

    if (!table && !(table = make_table(process)))
        return STORAGES_FULL;

    size_t home = (key >> 2) % table->home_count;
    uint64_t *tags = table->tags + home;
    size_t own = swap_first(tags, 0, tag_of(key, CLAIMED));
    enum storages_result result = STORAGE_ALREADY_LIVE;

    if (own == REACH)
        return is_live(tags, key) ? STORAGE_ALREADY_LIVE : STORAGES_FULL;
    if (claim_stands(tags, own, key)) {
        table->values[home + own] = storage;
        if (add_relaxed(&table->live_count, 1) > table->limit)
            result = STORAGES_FULL;
        else if (swap_tag(&tags[own], tag_of(key, CLAIMED), tag_of(key, LIVE)))
            return STORAGE_ADDED;
        add_relaxed(&table->live_count, UINT64_MAX);
    }
    free_tag(&tags[own]);
    return result;
}

bool storages_take(struct process *process, uint64_t key, struct storage *storage)
{
    /* Acquire: see make_table(). */
    struct storages *table = load_acquire(&process->storages);

    if (!table)
        return false;

    size_t home = (key >> 2) % table->home_count;
    size_t found = swap_first(table->tags + home, tag_of(key, LIVE), tag_of(key, LEAVING));

    if (found == REACH)
        return false;
    *storage = table->values[home + found];
    free_tag(&table->tags[home + found]);
    add_relaxed(&table->live_count, UINT64_MAX);
    return true;
}
