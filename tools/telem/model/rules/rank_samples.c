#include "model/rules/rank_samples.h"

#include <stdlib.h>

#include "base/memory.h"

struct sample *rank_samples_add(struct rank_samples *ranks, uint64_t rank, telem_snapshot *snapshot)
{
    ranks->at = memory_reserve(ranks->at, &ranks->capacity, ranks->count + 1, sizeof *ranks->at);

    struct sample *added = &ranks->at[ranks->count++];

    *added = sample_of(snapshot);
    added->rank = rank;
    return added;
}

static bool is_of_one_run(const telem_snapshot *snapshot)
{
    const telem_process *first = telem_snapshot_process(snapshot, 0);
    const telem_process *process;

    for (size_t i = 1; (process = telem_snapshot_process(snapshot, i)); i++)
        if (process->joined.run != first->joined.run)
            return false;
    return true;
}

void sample_set_ranks(struct sample *sample, struct rank_samples ranks)
{
    /* Of several runs, a rank that one has may be missing from another. */
    bool missing_are_others = is_of_one_run(sample->snapshot);

    for (size_t i = 0; i < ranks.count; i++) {
        ranks.at[i].is_interval = sample->is_interval;
        ranks.at[i].ignores_missing_ranks = missing_are_others;
    }
    sample->ranks = ranks;
    sample->ranks.are_known = true;
}

static int by_number(const void *left, const void *right)
{
    const uint64_t *a = left;
    const uint64_t *b = right;

    return (*a > *b) - (*a < *b);
}

/* The rank of each process and past, in order. free() them. */
static uint64_t *list_ranks(const telem_snapshot *snapshot, size_t *count)
{
    const telem_process *process;
    uint64_t *numbers = NULL;
    size_t capacity = 0;

    *count = 0;
    for (size_t i = 0; (process = telem_snapshot_process(snapshot, i)); i++) {
        if (process->rank == TELEM_UNKNOWN)
            continue;
        numbers = memory_reserve(numbers, &capacity, *count + 1, sizeof *numbers);
        numbers[(*count)++] = process->rank;
    }
    if (numbers)
        qsort(numbers, *count, sizeof *numbers, by_number);
    return numbers;
}

bool sample_take_ranks(struct sample *sample, telem_reader *reader, telem_error *error)
{
    const char *window = telem_snapshot_summary(sample->snapshot)->window;
    struct rank_samples ranks = {0};
    size_t count;
    uint64_t *numbers = list_ranks(sample->snapshot, &count);
    bool taken = true;

    for (size_t i = 0; taken && i < count; i++) {
        if (i > 0 && numbers[i] == numbers[i - 1])
            continue;

        telem_snapshot *snapshot =
            telem_snapshot_take_rank(reader, numbers[i], window, TELEM_TAKE_NO_EVENTS, error);

        taken = snapshot != NULL;
        if (taken)
            rank_samples_add(&ranks, numbers[i], snapshot);
    }
    free(numbers);
    sample_set_ranks(sample, ranks);
    return taken;
}
