#include <criterion/criterion.h>

#include "base/text.h"
#include "model/figures.h"

Test(breakdowns, the_choices_of_by_are_the_breakdowns_in_order_and_then_the_rank)
{
    struct text expected = {0};

    for (telem_by by = 0; telem_breakdown_of(by); by++)
        text_format(&expected, "%s|", telem_breakdown_of(by)->name);
    text_add(&expected, "rank");
    cr_assert_str_eq(BY_CHOICES, expected.data);
    text_free(&expected);
}
