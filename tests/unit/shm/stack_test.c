#include <criterion/criterion.h>

#include "shm/record.h"
#include "shm/stack.h"

static const uint64_t labels[SHM_LABEL_WORDS] = {0, 'a'};
static char label[SHM_MAX_STRING + 1];

static bool read_slot(enum shm_record_type type, uint32_t label_bytes, const uint64_t *known_labels)
{
    struct shm_slot slot = {.label = shm_label_place(1, label_bytes)};
    struct shm_slot copy;

    shm_slot_open(&slot, 7, 100, shm_trailer(type, 0, 0, 1));
    return shm_slot_read(&slot, known_labels, &copy, label);
}

Test(stack, a_mark_that_is_newer_than_the_readers_labels_is_left_out_not_nameless)
{
    cr_assert(read_slot(SHM_RECORD_MARK, 1, labels));
    cr_assert_str_eq(label, "a");
    cr_assert_not(read_slot(SHM_RECORD_MARK, 1, NULL));
}

Test(stack, a_span_or_a_mark_without_a_label_needs_no_labels)
{
    cr_assert(read_slot(SHM_RECORD_MARK, 0, NULL));
    cr_assert_str_empty(label);
    cr_assert(read_slot(SHM_RECORD_SPAN, 1, NULL), "a span's `label` is stale");
    cr_assert_str_empty(label);
}
