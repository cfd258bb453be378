#include <criterion/criterion.h>
#include <string.h>

#include "shm/record.h"

static bool reads(uint64_t tag, const char *bytes, size_t data_words)
{
    uint64_t words[4] = {tag};
    const uint64_t *at = words;
    struct shm_field field;

    memcpy(&words[1], bytes, strlen(bytes) + 1);
    return shm_field_read(&at, words + 1 + data_words, &field) && at == words + 1 + data_words;
}

Test(field, must_fit_its_record_and_end_its_text)
{
    cr_assert(reads(shm_tag(SHM_KEY_LABEL, SHM_FIELD_TEXT, 10), "nine byte", 2));
    cr_assert(reads(shm_tag(SHM_KEY_INPUTS, SHM_FIELD_TEXTS, 0), "", 0));
    cr_assert_not(reads(shm_tag(SHM_KEY_LABEL, SHM_FIELD_TEXT, 10), "nine byte", 1));
    cr_assert_not(reads(shm_tag(SHM_KEY_LABEL, SHM_FIELD_TEXT, 9), "nine byte", 2));
    cr_assert_not(reads(shm_tag(SHM_KEY_LABEL, SHM_FIELD_TEXT, 0), "", 0));
    cr_assert_not(reads(shm_tag(SHM_KEY_SHAPE, SHM_FIELD_UINTS, 3), "", 2));
    cr_assert_not(reads(shm_tag(SHM_KEY_BYTES, SHM_FIELD_NAME + 1, 0), "", 1));
}
