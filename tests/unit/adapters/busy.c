#include "common/busy.h"

#include <criterion/criterion.h>
#include <stdbool.h>
#include <stdlib.h>

static struct busy busy;

static uint64_t add_exactly(uint64_t start_ns, uint64_t end_ns)
{
    struct busy_growth growth = busy_add(&busy, start_ns, end_ns);

    if (growth.may_be_more)
        cr_assert_fail("the growth is not exact");
    return growth.ns;
}

Test(busy, intervals_in_any_order_add_up_to_their_union)
{
    static bool covered[200000];
    unsigned seed = 1;

    for (int interval = 0; interval < 20000; interval++) {
        uint64_t start = (uint64_t)rand_r(&seed) % 199000;
        uint64_t end = start + (uint64_t)rand_r(&seed) % 40;
        uint64_t fresh = 0;

        for (uint64_t moment = start; moment < end; moment++) {
            fresh += !covered[moment];
            covered[moment] = true;
        }
        cr_assert_eq(add_exactly(start, end), fresh);
    }
}

/* A million kernels of 300 ns, one every microsecond. */
static uint64_t add_short_kernels(void)
{
    uint64_t total = 0;

    for (uint64_t kernel = 0; kernel < 1000000; kernel++)
        total += add_exactly(kernel * 1000, kernel * 1000 + 300);
    cr_assert_eq(total, 300000000);
    return total;
}

Test(busy, a_long_kernel_that_is_reported_last_fills_every_gap)
{
    uint64_t total = add_short_kernels();

    cr_assert_eq(total + add_exactly(0, 1000000000), 1000000000);
}

Test(busy, one_that_is_16384_kernels_late_is_exact_even_after_a_pause)
{
    add_short_kernels();
    for (uint64_t kernel = 0; kernel < 16383; kernel++)
        add_exactly(9000000000 + kernel * 2, 9000000000 + kernel * 2 + 1);
    cr_assert_eq(add_exactly(999999100, 999999500), 200);
}

Test(busy, one_that_begins_among_fused_blocks_is_a_little_too_low_and_says_so)
{
    add_short_kernels();

    struct busy_growth growth = busy_add(&busy, 400000500, 1000000000);
    const uint64_t truth = 420000000 - 200;

    cr_assert(growth.may_be_more);
    cr_assert_leq(growth.ns, truth);
    cr_assert_gt(growth.ns, truth - truth / 100);
}
