#include <criterion/criterion.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shm/pair.h"

static void expect(const struct shm_pair *pair, uint64_t count, uint64_t total)
{
    struct shm_pair_value value;

    cr_assert(shm_pair_read(pair, &value));
    cr_assert(value.count == count && value.total == total, "at %lu", count);
}

Test(pair, no_field_overflows_whatever_the_amounts)
{
    const uint64_t amounts[] = {0, SHM_PAIR_LARGE - 1, SHM_PAIR_LARGE, UINT64_C(1) << 47,
                                INT64_MAX};
    struct shm_pair pair = shm_pair_of(0, 0);
    uint64_t count = 0;
    uint64_t total = 0;

    for (size_t i = 0; i < sizeof amounts / sizeof *amounts; i++) {
        for (int times = 0; times < 70000; times++) {
            shm_pair_add(&pair, amounts[i]);
            count++;
            total += amounts[i];
            expect(&pair, count, total);
        }
    }
}

Test(pair, a_writer_that_died_before_or_while_it_settled_leaves_the_value)
{
    struct shm_pair pair = shm_pair_of(5, 35);
    uint64_t count = 6;

    while (!shm_pair_add_small(&pair, 7))
        count++;
    expect(&pair, count, 7 * count);
    pair.settled[1].count = count;
    expect(&pair, count, 7 * count);
}

Test(pair, one_of_format_2_has_the_total_that_its_count_picks)
{
    expect(&(struct shm_pair){.recent = 6, .old_totals = {28, 35, 42, 49}}, 6, 42);
}

static struct shm_pair *split_pair;
static char *second_page;
static size_t page_bytes;
static int overtaking_updates;
static void (*update)(bool whole);

/* Runs at the reader's first load from the second page, and stops in mid-update. */
static void overtake(int number)
{
    (void)number;
    mprotect(second_page, page_bytes, PROT_READ | PROT_WRITE);
    for (int i = 0; i < overtaking_updates; i++)
        update(true);
    update(false);
}

/* Each update adds 7. The pair's first `split` bytes lie on the first page. */
static void read_while_overtaken(struct shm_pair start, size_t split)
{
    page_bytes = (size_t)sysconf(_SC_PAGESIZE);

    char *pages =
        mmap(NULL, 2 * page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint64_t count = 0;

    cr_assert_neq(pages, MAP_FAILED);
    second_page = pages + page_bytes;
    split_pair = (void *)(second_page - split);
    *split_pair = start;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = overtake}, NULL);
    for (int updates = 1; updates <= 12; updates++) {
        struct shm_pair_value value;

        store_release(&overtaking_updates, updates);
        cr_assert_eq(mprotect(second_page, page_bytes, PROT_NONE), 0);
        cr_assert(shm_pair_read(split_pair, &value));
        cr_assert_geq(value.count, count);
        cr_assert_eq(value.total, 7 * value.count, "after %d updates", updates);
        count += (uint64_t)updates;
        expect(split_pair, count, 7 * count);
    }
}

static void add_and_settle(bool whole)
{
    if (whole) {
        shm_pair_add(split_pair, 7);
        shm_pair_settle(split_pair);
    } else {
        split_pair->settled[!shm_pair_place(split_pair->recent)].count =
            shm_pair_own(split_pair).count;
    }
}

Test(pair, a_reader_that_is_overtaken_still_finds_count_and_total_in_step, .timeout = 30)
{
    update = add_and_settle;
    for (size_t split = sizeof(uint64_t); split <= 2 * sizeof(uint64_t); split += sizeof(uint64_t))
        read_while_overtaken(shm_pair_of(0, 0), split);
}

static void add_as_format_2(bool whole)
{
    uint64_t count = split_pair->recent + 1;

    split_pair->old_totals[count % SHM_OLD_PAIR_SLOTS] = 7 * count;
    if (whole)
        split_pair->recent = count;
}

Test(pair, so_does_one_of_format_2, .timeout = 30)
{
    update = add_as_format_2;
    read_while_overtaken((struct shm_pair){0}, sizeof(uint64_t));
}
