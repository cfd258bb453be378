/* Snapshot JSON of many megabytes: what it costs, and faults deep inside long lists. */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include <telemetry/reader.h>

#include "support/support.h"

#define HEAD "{\"schema\":\"telemetry.snapshot/1\","
#define LAUNCH                                                                                     \
    "{\"kernel\":\"matmul\",\"precision\":\"f32\",\"time_ns\":123456789012,\"duration_ns\":700,"   \
    "\"pid\":4242,\"tid\":4242,\"device\":null,\"stream\":null,\"shape\":[{\"key\":\"m\","         \
    "\"value\":64},{\"key\":\"n\",\"value\":64}],\"tuning\":[]}"

static char *text;
static size_t length;

static void free_text(void)
{
    free(text);
}

TestSuite(large, .fini = free_text, .timeout = 120);

/* `item` is a format for the item's number. */
static void make_text(const char *head, const char *item, size_t count, const char *tail)
{
    free(text);
    FILE *out = open_memstream(&text, &length);

    fputs(head, out);
    for (size_t i = 0; i < count; i++) {
        fputs(i ? "," : "", out);
        fprintf(out, item, i);
    }
    fputs(tail, out);
    fclose(out);
}

/* Parses the text with only `bytes` of address space to spare. */
static telem_snapshot *parse_within(size_t bytes, telem_error *error)
{
#ifdef __SANITIZE_ADDRESS__
    cr_skip_test("the sanitizer's allocator does not obey RLIMIT_AS");
#endif
    struct rlimit limit;
    size_t pages;
    FILE *sizes = fopen("/proc/self/statm", "re");

    malloc_trim(0);
    cr_assert_eq(fscanf(sizes, "%zu", &pages), 1);
    fclose(sizes);
    getrlimit(RLIMIT_AS, &limit);
    cr_assert_eq(setrlimit(RLIMIT_AS,
                           &(struct rlimit){pages * (size_t)getpagesize() + bytes, limit.rlim_max}),
                 0);
    telem_snapshot *snapshot = telem_snapshot_from_json(text, length, NULL, error);
    setrlimit(RLIMIT_AS, &limit);
    return snapshot;
}

Test(large, a_snapshot_of_27_megabytes_is_read_in_twice_that)
{
    telem_error error;

    make_text(HEAD "\"launches\":[", LAUNCH, 27000000 / sizeof(LAUNCH), "]}");
    telem_snapshot *snapshot = parse_within(2 * length, &error);

    cr_assert_not_null(snapshot, "%s", error.message);
    cr_assert_eq(telem_snapshot_summary(snapshot)->launch_count, 27000000 / sizeof(LAUNCH));
    telem_snapshot_free(snapshot);
}

Test(large, so_is_one_metric_with_very_many_rows)
{
    telem_error error;

    make_text(HEAD "\"kernels\":[{\"name\":\"k\",\"count\":100000,\"by_shape\":[",
              "{\"shape\":[{\"key\":\"n\",\"value\":%zu}],\"count\":1,\"timed_count\":1,\"total_"
              "ns\":700}",
              100000, "]}]}");
    telem_snapshot *snapshot = parse_within(2 * length, &error);

    cr_assert_not_null(snapshot, "%s", error.message);
    cr_assert_eq(telem_snapshot_metric(snapshot, 0)->by_shape[99999].shape->value, 99999);
    telem_snapshot_free(snapshot);
}

Test(large, a_lack_of_memory_is_called_that)
{
    telem_error error;

    make_text(HEAD "\"launches\":[", LAUNCH, 50000, "]}");
    for (size_t kibibytes = 0; kibibytes < 4096; kibibytes += 256) {
        cr_assert_null(parse_within(kibibytes << 10, &error));
        cr_assert_str_eq(error.message, "out of memory");
    }
    make_text(HEAD "\"other\":{", "\"%zu\":{}", 30000, "}}");
    cr_assert_null(parse_within(1 << 20, &error));
    cr_assert_eq(error.code, -ENOMEM, "%s", error.message);
}

Test(large, megabytes_of_empty_objects_are_refused_in_no_memory)
{
    static const char *const cases[][3] = {{HEAD "\"counters\":[", "{}", "]}"},
                                           {HEAD "\"threads\":[", "{}", "]}"},
                                           {HEAD "\"counters\":[{\"other\":[", "{}", "]}]}"},
                                           {HEAD "\"other\":{", "\"%zu\":{}", "}}"}};
    telem_error error;

    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        make_text(cases[i][0], cases[i][1], 3000000, cases[i][2]);
        cr_assert_null(parse_within(1 << 20, &error));
        cr_assert(strstr(error.message, "not a snapshot"), "%s gave: %s", cases[i][0],
                  error.message);
    }
}

Test(large, a_fault_in_a_long_list_is_placed_as_in_a_short_one)
{
    /* What follows the good launches, the message, and the text from the fault on. */
    static const char *const cases[][3] = {{",]}", "not JSON", "]}"},
                                           {",,{}]}", "not JSON", ",{}]}"},
                                           {" {}]}", "not JSON", "{}]}"},
                                           {",{\"kernel\" \"k\"}]}", "not JSON", "\"k\"}]}"},
                                           {",{\"pid\":1,\"pid\":1}]}", "same key twice", NULL},
                                           {",null]}", "]: expected an object, not null", NULL},
                                           {",{\"pid\":1}]}", "]: 'kernel' is required", NULL},
                                           {"}}", "not JSON", "}}"},
                                           {"] 1}", "not JSON", "1}"},
                                           {"],\"launches\":[]}", "same key twice", NULL}};

    for (size_t count = 1; count <= 10000; count *= 100) {
        for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
            telem_error error;
            size_t fault;

            make_text(HEAD "\"launches\":[", LAUNCH, count, cases[i][0]);
            cr_assert_null(telem_snapshot_from_json(text, length, &fault, &error), "%s",
                           cases[i][0]);
            cr_assert(strstr(error.message, cases[i][1]), "%s gave: %s", cases[i][0],
                      error.message);
            if (cases[i][2])
                cr_assert_str_eq(text + fault, cases[i][2]);
        }
    }
}
