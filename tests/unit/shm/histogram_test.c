#include <criterion/criterion.h>

#include "shm/histogram.h"

Test(histogram, buckets_tile_all_values_and_are_narrow)
{
    uint64_t next = 0;

    for (unsigned bucket = 0; bucket < SHM_BUCKETS; bucket++) {
        uint64_t lowest = shm_bucket_lowest(bucket);
        uint64_t highest = shm_bucket_highest(bucket);

        cr_assert_eq(lowest, next);
        cr_assert_eq(shm_bucket_of(lowest), bucket);
        cr_assert_eq(shm_bucket_of(highest), bucket);
        cr_assert_leq(highest - lowest, lowest / 16);
        next = highest + 1;
    }
    cr_assert_eq(next, 0, "the last bucket ends at UINT64_MAX");
}

enum { ROW = 8, NOWHERE = 1 };

static uint64_t count_in(const uint64_t *segment, unsigned index, uint64_t owed)
{
    return shm_row_read((const struct shm_row *)(segment + ROW), ROW, index, owed);
}

Test(histogram, the_owed_sample_counts_once_whether_or_not_it_has_been_paid_in)
{
    uint64_t segment[ROW + SHM_ROW_BUCKETS] = {0};
    uint64_t owed = NOWHERE;

    cr_assert_eq(count_in(segment, 3, owed), 0);
    shm_histogram_count(segment, &owed, ROW + 3);
    shm_histogram_count(segment, &owed, ROW + 3);
    cr_assert_eq(count_in(segment, 3, owed), 2);

    uint64_t stale = owed;

    shm_histogram_count(segment, &owed, ROW + 5);
    cr_assert_eq(count_in(segment, 3, stale), 2);
    cr_assert_eq(count_in(segment, 3, owed), 2);
    cr_assert_eq(count_in(segment, 4, owed), 0);
    cr_assert_eq(count_in(segment, 5, owed), 1);
}

Test(histogram, a_count_passes_two_to_the_32)
{
    uint64_t segment[ROW + SHM_ROW_BUCKETS] = {[ROW] = UINT32_MAX - 1};
    uint64_t owed = NOWHERE;

    for (uint64_t added = 1; added <= 4; added++) {
        shm_histogram_count(segment, &owed, ROW);
        cr_assert_eq(count_in(segment, 0, owed), UINT32_MAX - 1 + added);
    }
}
