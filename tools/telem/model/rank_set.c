#include "model/rank_set.h"

#include "model/record.h"

void rank_set_count_host(struct keyed *ranks_by_host, const telem_process *process)
{
    keyed_text(ranks_by_host, process->host);

    size_t *count = keyed_get(ranks_by_host, sizeof(*count), NULL);
    ++*count;
}

static int by_rank(const void *left_item, const void *right_item)
{
    const telem_process *left = *(const telem_process *const *)left_item;
    const telem_process *right = *(const telem_process *const *)right_item;
    int order = compare_numbers(left->rank, right->rank);

    if (!order)
        order = compare_numbers(left->pid, right->pid);
    return order ? order : compare_numbers((uintptr_t)left, (uintptr_t)right);
}

static void find_hosts(struct rank_set *set, struct keyed *ranks_by_host)
{
    struct keyed seen = {0};
    size_t ranks_there = 0;

    for (size_t i = 0; i < set->processes.count; i++) {
        const char *host = rank_set_at(set, i)->host;
        bool is_new;

        keyed_text(&seen, host);
        keyed_get(&seen, 1, &is_new);
        keyed_text(ranks_by_host, host);

        const size_t *count = keyed_find(ranks_by_host);
        if (is_new && host && count) {
            list_add(&set->hosts, host);
            ranks_there += *count;
        }
    }
    set->is_whole_hosts = ranks_there == set->processes.count && ranks_there > set->hosts.count;
    keyed_free(&seen, NULL);
}

void rank_set_finish(struct rank_set *set, struct keyed *ranks_by_host)
{
    size_t count = set->processes.count;

    if (count == 0)
        return;
    list_sort(&set->processes, by_rank);

    uint64_t last = rank_set_at(set, count - 1)->rank;
    set->is_range = last != TELEM_UNKNOWN && last - rank_set_at(set, 0)->rank == count - 1;
    if (keyed_count(ranks_by_host) > 1)
        find_hosts(set, ranks_by_host);
}

bool rank_set_has(const struct rank_set *set, const telem_process *process)
{
    return set->processes.count > 0 &&
           bsearch((const void *)&process, (const void *)set->processes.at, set->processes.count,
                   sizeof(void *), by_rank);
}

static int compare_with_rank(const void *rank, const void *item)
{
    return compare_numbers(*(const uint64_t *)rank, (*(const telem_process *const *)item)->rank);
}

bool rank_set_has_rank(const struct rank_set *set, uint64_t rank)
{
    return set->processes.count > 0 &&
           bsearch(&rank, (const void *)set->processes.at, set->processes.count, sizeof(void *),
                   compare_with_rank);
}

void rank_set_free(struct rank_set *set)
{
    free((void *)set->processes.at);
    free((void *)set->hosts.at);
    *set = (struct rank_set){0};
}
