#include <criterion/criterion.h>

#include "shm/ring.h"

enum { CAPACITY = 64, LONGEST = 9 };

static struct shm_ring ring = {
    .head.recent = SHM_PAIR_EMPTY, .capacity = CAPACITY, .longest = LONGEST};
static uint64_t words[CAPACITY + LONGEST];
static uint64_t buffer[CAPACITY];
static const struct shm_ring_view view = {&ring.head, words, CAPACITY, LONGEST, NULL, NULL};

static uint64_t length_of(uint64_t number)
{
    return 1 + number * 5 % LONGEST;
}

static void write_record(uint64_t number)
{
    struct shm_draft draft = shm_ring_draft(&ring, words);

    for (uint64_t i = 0; i + 1 < length_of(number); i++)
        shm_ring_put(&draft.body[i], number * 100 + i);
    shm_ring_commit(draft, length_of(number), number << 16 | length_of(number));
}

static void expect_whole(const struct shm_ring_copy *copy)
{
    const uint64_t *word = copy->words;

    for (uint64_t number = copy->first; number < copy->end; number++) {
        for (uint64_t i = 0; i + 1 < length_of(number); i++)
            cr_assert_eq(*word++, number * 100 + i);
        cr_assert_eq(*word++, number << 16 | length_of(number));
    }
    cr_assert_eq(word, copy->words + copy->word_count);
}

Test(ring, keeps_the_newest_records_whole_even_under_an_abandoned_draft)
{
    struct shm_ring_copy copy;

    for (uint64_t number = 0; number < 2000; number++) {
        write_record(number);

        struct shm_draft abandoned = shm_ring_draft(&ring, words);

        for (int i = 0; i < LONGEST - 1; i++)
            abandoned.body[i] = UINT64_MAX;
        cr_assert(shm_ring_read(&view, 0, buffer, &copy));
        cr_assert_eq(copy.end, number + 1);
        cr_assert(copy.first == 0 || copy.word_count > CAPACITY - 2 * LONGEST);
        expect_whole(&copy);
    }
}

Test(ring, reads_from_a_given_record_on)
{
    struct shm_ring_copy copy;

    for (uint64_t number = 0; number < 100; number++)
        write_record(number);
    cr_assert(shm_ring_read(&view, 97, buffer, &copy));
    cr_assert(copy.first == 97 && copy.end == 100);
    expect_whole(&copy);
    cr_assert(shm_ring_read(&view, 100, buffer, &copy));
    cr_assert(copy.first == 100 && copy.word_count == 0);
}

Test(ring, an_impossible_length_is_damage)
{
    struct shm_ring_copy copy;

    write_record(1);
    write_record(2);
    words[length_of(1) - 1] = 0;
    cr_assert_not(shm_ring_read(&view, 0, buffer, &copy));
    words[length_of(1) - 1] = LONGEST + 1;
    cr_assert_not(shm_ring_read(&view, 0, buffer, &copy));
}
