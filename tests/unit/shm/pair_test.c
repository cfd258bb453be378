#include <criterion/criterion.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shm/pair.h"

Test(pair, a_writer_that_died_between_its_stores_leaves_the_old_value)
{
    struct shm_pair pair = {0};
    struct shm_pair_value value;

    for (int i = 0; i < 6; i++)
        shm_pair_add(&pair, 7);
    pair.total[7 % SHM_PAIR_SLOTS] = 49;
    cr_assert(shm_pair_read(&pair, &value));
    cr_assert(value.count == 6 && value.total == 42);
}

static struct shm_pair *split_pair;
static size_t page_bytes;
static int overtaking_updates;

/* Runs between the reader's loads of the count and the total, and stops in mid-update. */
static void overtake(int number)
{
    (void)number;
    mprotect(split_pair->total, page_bytes, PROT_READ | PROT_WRITE);
    for (int i = 0; i < overtaking_updates; i++)
        shm_pair_add(split_pair, 7);
    split_pair->total[(split_pair->count + 1) % SHM_PAIR_SLOTS] = 7 * (split_pair->count + 1);
}

Test(pair, a_reader_that_is_overtaken_still_finds_count_and_total_in_step, .timeout = 30)
{
    page_bytes = (size_t)sysconf(_SC_PAGESIZE);

    char *pages =
        mmap(NULL, 2 * page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    cr_assert_neq(pages, MAP_FAILED);
    split_pair = (void *)(pages + page_bytes - offsetof(struct shm_pair, total));
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = overtake}, NULL);
    for (int updates = 1; updates <= 12; updates++) {
        uint64_t before = load_acquire(&split_pair->count);
        struct shm_pair_value value;

        store_release(&overtaking_updates, updates);
        cr_assert_eq(mprotect(split_pair->total, page_bytes, PROT_NONE), 0);
        cr_assert(shm_pair_read(split_pair, &value));
        cr_assert_eq(load_acquire(&split_pair->count), before + (uint64_t)updates);
        cr_assert_eq(value.total, 7 * value.count, "after %d updates", updates);
    }
}
