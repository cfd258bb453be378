/* The input is snapshot JSON, for the library's parser and for telem's files of samples. */
#include <string.h>

#include "exercise.h"
#include "gate/sample_file.h"

/* What the library writes it must read, and write again unchanged. */
static void require_round_trip(const telem_snapshot *snapshot)
{
    telem_error error = {0};
    char *once = telem_snapshot_to_json(snapshot, &error);

    REQUIRE(once);

    telem_snapshot *again = telem_snapshot_from_json(once, strlen(once), NULL, &error);
    char *twice = again ? telem_snapshot_to_json(again, &error) : NULL;

    if (!twice || strcmp(once, twice) != 0) {
        fprintf(stderr, "wrote %s\n then %s\n", once, twice ? twice : error.message);
        abort();
    }
    exercise_snapshot(telem_snapshot_diff(snapshot, again, &error), &error);
    telem_snapshot_free(again);
    free(twice);
    free(once);
}

static void parse_samples(const uint8_t *data, size_t size)
{
    telem_error error = {0};
    struct suite suite = {0};
    struct text_file file = {0};

    if (!text_file_decode(&file, "samples", data, size, &error) ||
        !suite_parse(&suite, &file, &error))
        require_reason(&error);
    suite_release(&suite);
    free(file.text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    telem_error error = {0};
    size_t consumed = 0;
    telem_snapshot *snapshot =
        telem_snapshot_from_json((const char *)data, size, &consumed, &error);

    REQUIRE(consumed <= size);
    if (snapshot)
        require_round_trip(snapshot);
    exercise_snapshot(snapshot, &error);
    parse_samples(data, size);
    return 0;
}
