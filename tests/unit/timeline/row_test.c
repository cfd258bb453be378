#include <criterion/criterion.h>

#include "trace/row.h"

static struct row row;

static void free_row(void)
{
    row_free(&row);
}

TestSuite(row, .fini = free_row);

static bool nest(double start, double end, uint64_t parent)
{
    return row_take(&row, (struct extent){start, end, parent}, true);
}

Test(row, takes_what_nests_and_refuses_what_crosses)
{
    cr_assert(nest(0, 10, 0));
    cr_assert(nest(0, 4, 1));
    cr_assert_not(nest(3, 5, 1));
    cr_assert(nest(4, 10, 1));
    cr_assert_not(nest(5, 15, 0));
    cr_assert(nest(10, 20, 0));
}

Test(row, without_nesting_refuses_any_overlap_also_with_earlier_batches)
{
    cr_assert(row_take(&row, (struct extent){10, 20, 0}, false));
    cr_assert_not(row_take(&row, (struct extent){12, 13, 0}, false));
    row_settle(&row);
    cr_assert(row_take(&row, (struct extent){0, 5, 0}, false));
    cr_assert_not(row_take(&row, (struct extent){5, 30, 0}, false));
}

Test(row, a_later_batch_may_enclose_but_not_cross)
{
    cr_assert(nest(10, 20, 1));
    cr_assert(nest(30, 40, 1));
    row_settle(&row);
    cr_assert(nest(0, 50, 0));
    cr_assert_not(nest(5, 35, 1));
    cr_assert_not(nest(15, 45, 1));
    cr_assert(nest(25, 45, 1));
}

Test(row, parents_of_countless_children_still_fit_in_bounded_memory)
{
    const unsigned children = 100000;
    bool all_taken = true;

    for (unsigned i = 0; i < 2 * children; i++) {
        all_taken &= nest(10.0 * i + 1, 10.0 * i + 8, i < children ? 1 : 2);
        if (i % 1000 == 0)
            row_settle(&row);
    }
    row_settle(&row);
    cr_assert(all_taken);
    cr_assert_leq(row.settled.capacity + row.recent.capacity + row.enclosing.capacity, 1024);
    cr_assert(nest(10.0 * children, 20.0 * children, 1));
    row_settle(&row);
    cr_assert(nest(0, 20.0 * children, 0));
}
