#include "table.h"

#include <stdlib.h>
#include <unistd.h>
#include <urcu/flavor.h>

#include "libtelemetry/plumbing/hash.h"

/*
 * Resizing would start a thread, and setting up many buckets would slow every start. So a small
 * table takes the first entries, and a large one is made for the rest.
 */
#define TIERS 2
#define SMALL_BUCKETS 512
#define LARGE_BUCKETS 65536

static struct cds_lfht *tiers[TIERS];
static size_t entry_count;
/* The process in which malloc() is safe. In the child of a _Fork() it may be locked for good. */
static pid_t may_allocate;

static void nothing(void)
{
}

static int not_reading(void)
{
    return 0;
}

/* Nothing is freed, so there is no grace period to wait for. */
static const struct rcu_flavor_struct no_grace_periods = {
    .read_lock = nothing,
    .read_unlock = nothing,
    .read_ongoing = not_reading,
    .read_quiescent_state = nothing,
    .update_synchronize_rcu = nothing,
    .thread_offline = nothing,
    .thread_online = nothing,
    .register_thread = nothing,
    .unregister_thread = nothing,
    .barrier = nothing,
};

/* Most parts are a few letters, for which a call to libc costs more than the work. */
#define SHORT_TEXT 8

bool table_hash(struct process *process, struct key *key)
{
    uint64_t hash = key->space;

    for (uint32_t i = 0; i < key->count; i++) {
        const char *text = key->parts[i] ? key->parts[i] : "";
        uint64_t start = 0;
        size_t at = 0;

        for (; at < SHORT_TEXT && text[at]; at++)
            start = start << CHAR_BIT | (unsigned char)text[at];
        hash = hash_word(hash, start);
        if (at < SHORT_TEXT)
            continue;

        size_t length = strnlen(text, TELEM_MAX_STRING + 1);

        if (length > TELEM_MAX_STRING) {
            process_error(process, SHM_ERROR_NAME_TOO_LONG);
            return false;
        }
        hash = hash_words(hash, text + at, length - at);
    }
    key->hash = hash_word(hash, 0);
    return true;
}

static bool same_text(const char *left, const char *right)
{
    if (!left || !right)
        return left == right;
    for (size_t at = 0; at < SHORT_TEXT; at++) {
        if (left[at] != right[at])
            return false;
        if (!left[at])
            return true;
    }
    return strcmp(left + SHORT_TEXT, right + SHORT_TEXT) == 0;
}

static int matches(struct cds_lfht_node *node, const void *wanted)
{
    const struct key *key = wanted;
    const struct key *held = &((const struct entry *)node)->key;

    /* Acquire: pairs with table_add(), so that the entry is not seen half made. */
    if (load_acquire(&held->hash) != key->hash || held->space != key->space ||
        held->count != key->count)
        return false;
    for (uint32_t i = 0; i < key->count; i++) {
        if (!same_text(held->parts[i], key->parts[i]))
            return false;
    }
    return true;
}

void *table_find(const struct key *key)
{
    for (int tier = 0; tier < TIERS; tier++) {
        /* Acquire: a table must not be seen before its buckets. */
        struct cds_lfht *table = load_acquire(&tiers[tier]);
        struct cds_lfht_iter found;

        if (!table)
            break;
        cds_lfht_lookup(table, key->hash, matches, key, &found);
        if (cds_lfht_iter_get_node(&found))
            return cds_lfht_iter_get_node(&found);
    }
    return NULL;
}

static void make_tier(int tier, unsigned long buckets)
{
    if (may_allocate && may_allocate != getpid())
        return;

    /* liburcu aborts if it cannot allocate, so first see that twice what it needs is to be had. */
    void *volatile probe = malloc(2 * buckets * sizeof(struct cds_lfht_node));

    if (!probe)
        return;
    free(probe);
    /* Release: a table must not be seen before its buckets. */
    store_release(&tiers[tier],
                  cds_lfht_new_flavor(buckets, buckets, buckets, 0, &no_grace_periods, NULL));
}

static void allow_allocation(void)
{
    may_allocate = getpid();
}

/* Made at load, the small table is there for every child, and can take all entries if need be. */
__attribute__((constructor)) static void make_small_table(void)
{
    int saved_errno = errno;

    allow_allocation();
    (void)pthread_atfork(NULL, NULL, allow_allocation);
    if (!tiers[0] && !settings_off())
        make_tier(0, SMALL_BUCKETS);
    errno = saved_errno;
}

void *table_make(struct process *process, const struct key *key, size_t size)
{
    size_t bytes = size + key->count * sizeof(char *);

    if (!tiers[0])
        make_tier(0, SMALL_BUCKETS);
    else if (!tiers[1] && entry_count >= SMALL_BUCKETS)
        make_tier(1, LARGE_BUCKETS);
    if (!tiers[0]) {
        process_error(process, SHM_ERROR_NO_MEMORY);
        return NULL;
    }
    for (uint32_t i = 0; i < key->count; i++)
        bytes += key->parts[i] ? strlen(key->parts[i]) + 1 : 0;

    struct entry *entry = process_alloc(process, bytes);

    if (!entry)
        return NULL;

    const char **parts = (void *)((char *)entry + size);
    char *text = (char *)(parts + key->count);

    for (uint32_t i = 0; i < key->count; i++) {
        if (key->parts[i]) {
            parts[i] = text;
            text = stpcpy(text, key->parts[i]) + 1;
        }
    }
    entry->key = *key;
    entry->key.parts = parts;
    return entry;
}

void table_add(struct entry *entry)
{
    uint64_t hash = entry->key.hash;

    /* Release: a thread that finds the entry must find all of it. */
    store_release(&entry->key.hash, hash);
    cds_lfht_add(tiers[tiers[1] != NULL], hash, &entry->node);
    entry_count++;
}
