#include "model/hosts.h"

#include <string.h>

#include "model/record.h"

enum { ANY_RUN = 0 };

static int compare_ranks(const void *left, const void *right)
{
    return compare_numbers((*(const telem_process *const *)left)->rank,
                           (*(const telem_process *const *)right)->rank);
}

/* They are added in ascending order. */
static void add_range(struct rank_ranges *set, uint64_t first, uint64_t last)
{
    struct rank_range *newest = set->range_count ? &set->ranges[set->range_count - 1] : NULL;

    if (newest && last <= newest->last)
        return;
    set->count += last - first + 1;
    if (newest && first == newest->last + 1)
        newest->last = last;
    else
        set->ranges[set->range_count++] = (struct rank_range){first, last};
}

static struct rank_ranges ranks_in(const telem_snapshot *snapshot, uint64_t world_size,
                                   uint32_t run)
{
    struct list ranked = {0};
    const telem_process *process;

    for (size_t i = 0; (process = telem_snapshot_process(snapshot, i)); i++) {
        bool is_of_world = !world_size || process->world_size == world_size;
        bool is_of_run = run == ANY_RUN || process->joined.run == run;

        if (process->rank != TELEM_UNKNOWN && is_of_world && is_of_run)
            list_add(&ranked, process);
    }
    list_sort(&ranked, compare_ranks);

    struct rank_ranges set = {.ranges = memory_zeroed(ranked.count + 1, sizeof(*set.ranges)),
                              .world_size = world_size};
    for (size_t i = 0; i < ranked.count; i++) {
        process = ranked.at[i];
        add_range(&set, process->rank, process->rank);
    }
    free((void *)ranked.at);
    return set;
}

struct rank_ranges ranks_present(const telem_snapshot *snapshot)
{
    const telem_process *process;
    uint64_t world_size = 0;

    for (size_t i = 0; (process = telem_snapshot_process(snapshot, i)); i++) {
        if (process->rank != TELEM_UNKNOWN && known_or_zero(process->world_size) > world_size)
            world_size = process->world_size;
    }
    return ranks_in(snapshot, world_size, ANY_RUN);
}

static bool is_better_witness(const telem_process *process, const telem_process *other)
{
    if (process->joined.run != other->joined.run)
        return process->joined.run > other->joined.run;
    return process->world_size > other->world_size;
}

/* A process that tells of the run, or NULL. */
static const telem_process *find_latest_lack(const telem_snapshot *snapshot)
{
    const telem_process *latest = NULL;
    const telem_process *process;

    for (size_t i = 0; (process = telem_snapshot_process(snapshot, i)); i++) {
        if (!process->joined.missing_ranks || process->world_size == TELEM_UNKNOWN)
            continue;
        if (!latest || is_better_witness(process, latest))
            latest = process;
    }
    return latest;
}

static struct rank_ranges complement_of(const struct rank_ranges *present)
{
    struct rank_ranges absent = {
        .ranges = memory_zeroed(present->range_count + 1, sizeof(*absent.ranges)),
        .world_size = present->world_size};
    uint64_t next = 0;

    for (size_t i = 0; i < present->range_count; i++) {
        if (present->ranges[i].first > next)
            add_range(&absent, next, present->ranges[i].first - 1);
        next = present->ranges[i].last + 1;
    }
    if (next < present->world_size)
        add_range(&absent, next, present->world_size - 1);
    return absent;
}

struct rank_ranges ranks_absent(const telem_snapshot *snapshot)
{
    const telem_process *witness = find_latest_lack(snapshot);

    if (!witness)
        return (struct rank_ranges){0};

    struct rank_ranges present = ranks_in(snapshot, witness->world_size, witness->joined.run);
    struct rank_ranges absent = complement_of(&present);
    free(present.ranges);
    /* The snapshot may be of only some of the processes that the copies have. */
    if (absent.count != witness->joined.missing_ranks) {
        absent.count = witness->joined.missing_ranks;
        absent.range_count = 0;
    }
    return absent;
}

static int compare_hosts(const void *left, const void *right)
{
    return strverscmp((*(const telem_process *const *)left)->host,
                      (*(const telem_process *const *)right)->host);
}

static bool is_chosen(const telem_joined *joined, enum host_choice choice)
{
    if (choice == STALE_HOSTS)
        return joined->stale;
    if (choice == SKEWED_HOSTS)
        return joined->clock_skew_ns != 0;
    return joined->run != 0;
}

struct list hosts_of(const telem_snapshot *snapshot, enum host_choice choice)
{
    struct keyed seen = {0};
    struct list hosts = {0};
    const telem_process *process;

    for (size_t i = 0; (process = telem_snapshot_process(snapshot, i)); i++) {
        bool is_new;

        if (!process->host || !is_chosen(&process->joined, choice))
            continue;
        keyed_text(&seen, process->host);
        keyed_get(&seen, sizeof(bool), &is_new);
        if (is_new)
            list_add(&hosts, process);
    }
    keyed_free(&seen, NULL);
    list_sort(&hosts, compare_hosts);
    return hosts;
}

uint32_t runs_of(const telem_snapshot *snapshot)
{
    const telem_process *process;
    uint32_t first = UINT32_MAX;
    uint32_t last = 0;

    for (size_t i = 0; (process = telem_snapshot_process(snapshot, i)); i++) {
        if (process->joined.run < first)
            first = process->joined.run;
        if (process->joined.run > last)
            last = process->joined.run;
    }
    return last ? last - first + 1 : 0;
}
