/*
 * Hosts share no name for their run, and their clocks may disagree. So a copy is of a later run
 * only if it takes the seat of one that had ended before it began. A seat is a rank in a world of
 * one size or, for a copy without ranks, its host.
 */
#include "runs.h"

#include <stdlib.h>

#include "libtelemetry/plumbing/hash.h"

enum { LATE_RENEWALS = 3 };

/* The images of one copy. */
struct whole_copy {
    struct segment **images;
    size_t count;
    uint64_t world_size; /* the largest: a launcher may have a rank in a world of hosts. Or 0 */
    uint64_t start_ns;
    uint64_t end_ns;
    uint32_t turn; /* how many have had its seats before it */
    bool is_replaced;
};

struct seat {
    struct whole_copy *copy;
    uint64_t number;
    struct whole_copy *before; /* the last to have it, or NULL */
};

/* The seats of one world's size and turn. */
struct run {
    struct seat *seats;
    size_t count;
    uint64_t start_ns;
};

static int compare_copy_ids(const void *left, const void *right)
{
    return COMPARE((*(struct segment *const *)left)->saved_as.copy.id,
                   (*(struct segment *const *)right)->saved_as.copy.id);
}

static uint64_t world_of(const telem_process *process)
{
    return shm_stored_world_size(process->world_size);
}

static void add_to_copy(struct whole_copy *copy, const telem_process *process)
{
    /* Without a world, two that share a seat may well run at the same time. */
    uint64_t grace_ns = world_of(process) ? 0 : LATE_RENEWALS * process->joined.renewal_ns;

    copy->count++;
    if (world_of(process) > copy->world_size)
        copy->world_size = world_of(process);
    if (process->start_ns < copy->start_ns)
        copy->start_ns = process->start_ns;
    if (process->now_ns + grace_ns > copy->end_ns)
        copy->end_ns = process->now_ns + grace_ns;
}

static size_t find_copies(struct segment **images, size_t count, struct whole_copy *copies)
{
    size_t found = 0;

    qsort((void *)images, count, sizeof(void *), compare_copy_ids);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || compare_copy_ids((void *)&images[i - 1], (void *)&images[i]) != 0)
            copies[found++] = (struct whole_copy){.images = &images[i], .start_ns = UINT64_MAX};
        add_to_copy(&copies[found - 1], &images[i]->process);
    }
    return found;
}

/* Returns how many: at least one, and no more than it has images. */
static size_t list_seats(struct whole_copy *copy, struct seat *seats)
{
    const char *host = copy->images[0]->process.host;
    size_t count = 0;

    for (size_t i = 0; i < copy->count; i++) {
        const telem_process *process = &copy->images[i]->process;

        if (process->rank != TELEM_UNKNOWN && world_of(process) == copy->world_size)
            seats[count++] = (struct seat){.copy = copy, .number = process->rank};
    }
    if (count == 0)
        seats[count++] = (struct seat){.copy = copy, .number = hash_string(host ? host : "")};
    return count;
}

static int compare_starts(const void *left_item, const void *right_item)
{
    const struct whole_copy *left = ((const struct seat *)left_item)->copy;
    const struct whole_copy *right = ((const struct seat *)right_item)->copy;

    return left->start_ns != right->start_ns ? COMPARE(left->start_ns, right->start_ns)
                                             : COMPARE(left, right);
}

static int compare_seats(const struct seat *left, const struct seat *right)
{
    if (left->copy->world_size != right->copy->world_size)
        return COMPARE(left->copy->world_size, right->copy->world_size);
    return COMPARE(left->number, right->number);
}

static int compare_seats_and_starts(const void *left, const void *right)
{
    int order = compare_seats(left, right);

    return order ? order : compare_starts(left, right);
}

static void take_turns(struct seat *seats, size_t count)
{
    qsort(seats, count, sizeof(*seats), compare_seats_and_starts);
    for (size_t i = 1; i < count; i++) {
        if (compare_seats(&seats[i - 1], &seats[i]) == 0 && seats[i - 1].copy != seats[i].copy)
            seats[i].before = seats[i - 1].copy;
    }
    qsort(seats, count, sizeof(*seats), compare_starts);
    for (size_t i = 0; i < count; i++) {
        struct whole_copy *copy = seats[i].copy;
        struct whole_copy *before = seats[i].before;

        if (!before)
            continue;

        bool had_ended = before->end_ns <= copy->start_ns;
        before->is_replaced |= had_ended;
        if (before->turn + had_ended > copy->turn)
            copy->turn = before->turn + had_ended;
    }
}

static int compare_turns_and_seats(const void *left_item, const void *right_item)
{
    const struct seat *left = left_item;
    const struct seat *right = right_item;
    int order = COMPARE(left->copy->turn, right->copy->turn);

    return order ? order : compare_seats(left, right);
}

static int compare_runs(const void *left, const void *right)
{
    return COMPARE(((const struct run *)left)->start_ns, ((const struct run *)right)->start_ns);
}

/* Oldest first. */
static size_t list_runs(struct seat *seats, size_t count, struct run *runs)
{
    size_t found = 0;

    qsort(seats, count, sizeof(*seats), compare_turns_and_seats);
    for (size_t i = 0; i < count; i++) {
        const struct whole_copy *copy = seats[i].copy;

        if (i == 0 || copy->turn != seats[i - 1].copy->turn ||
            copy->world_size != seats[i - 1].copy->world_size)
            runs[found++] = (struct run){.seats = &seats[i], .start_ns = UINT64_MAX};

        struct run *run = &runs[found - 1];
        run->count++;
        if (copy->start_ns < run->start_ns)
            run->start_ns = copy->start_ns;
    }
    qsort(runs, found, sizeof(*runs), compare_runs);
    return found;
}

static uint64_t count_missing(const struct run *run)
{
    uint64_t world_size = run->seats->copy->world_size;
    uint64_t missing = world_size;

    for (size_t i = 0; i < run->count; i++) {
        bool is_repeated = i > 0 && run->seats[i].number == run->seats[i - 1].number;

        missing -= !is_repeated && run->seats[i].number < world_size;
    }
    return missing;
}

static void describe(struct whole_copy *copy, uint32_t run, uint64_t missing)
{
    for (size_t i = 0; i < copy->count; i++) {
        telem_process *process = &copy->images[i]->process;

        process->joined.run = run;
        process->joined.missing_ranks = missing;
        if (!copy->is_replaced || !(process->joined.renewal_ns || process->joined.stale))
            continue;
        /* Its host was lost, and another run has its ranks now. */
        process->joined.stale = true;
        process->joined.renewal_ns = 0;
        if (process->state == TELEM_STATE_RUNNING)
            process->state = TELEM_STATE_DEAD;
    }
    /* It has as many seats as ranks, and once is enough. */
    copy->count = 0;
}

/* Copies without a world are no run of their own beside those with one. */
static void describe_runs(const struct run *runs, size_t count, bool counts_missing)
{
    uint32_t worlds = 0;

    for (const struct run *run = runs; run < runs + count; run++) {
        const struct whole_copy *first = run->seats->copy;
        uint32_t number = first->world_size ? ++worlds : first->turn + 1;
        uint64_t missing = counts_missing ? count_missing(run) : 0;

        for (size_t i = 0; i < run->count; i++)
            describe(run->seats[i].copy, number, missing);
    }
}

bool runs_find(struct segment **images, size_t count, bool counts_missing)
{
    struct whole_copy *copies = calloc(count, sizeof(*copies));
    struct seat *seats = calloc(count, sizeof(*seats));
    struct run *runs = calloc(count, sizeof(*runs));
    bool has_room = copies && seats && runs;

    if (has_room) {
        size_t copy_count = find_copies(images, count, copies);
        size_t seat_count = 0;

        for (size_t i = 0; i < copy_count; i++)
            seat_count += list_seats(&copies[i], seats + seat_count);
        take_turns(seats, seat_count);
        describe_runs(runs, list_runs(seats, seat_count, runs), counts_missing);
    }
    free(runs);
    free(seats);
    free(copies);
    return has_room;
}
