#include "common/names.h"

#include <criterion/criterion.h>
#include <string.h>

#include "libtelemetry/plumbing/hash.h"

Test(names, one_at_the_limit_stays_whole)
{
    char name[NAME_SIZE] = {0};
    char buffer[NAME_SIZE];

    memset(name, 'x', TELEM_MAX_STRING);
    cr_assert_eq(name_fit(name, buffer), name);
}

Test(names, those_that_differ_past_the_limit_stay_distinct)
{
    char name[NAME_SIZE + 1] = {0};
    char first[NAME_SIZE];
    char second[NAME_SIZE];

    memset(name, 'x', NAME_SIZE);
    cr_assert_eq(strlen(name_fit(name, first)), TELEM_MAX_STRING);
    name[TELEM_MAX_STRING] = 'y';
    cr_assert_str_neq(name_fit(name, second), first);
    cr_assert_eq(memcmp(first, name, 4000), 0);
}

Test(names, no_character_is_cut_in_two)
{
    char name[6001] = {0};
    char buffer[NAME_SIZE];

    for (size_t at = 0; at < 6000; at++)
        name[at] = "\xe2\x82\xac"[at % 3];
    cr_assert_eq(strcspn(name_fit(name, buffer), "."), 4074);
}

Test(names, the_hash_is_fnv_1a)
{
    cr_assert_eq(hash_string("foobar"), UINT64_C(0x85944171f73967e8));
}
