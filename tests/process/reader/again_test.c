/* The quick ways to read a process that is followed give the figures of the plain way. */
#include <stdlib.h>

#include <telemetry/reader.h>
#include <telemetry/telemetry.h>

#include "support/support.h"

enum { KERNELS = 40, ROUNDS = 200, MOST_LAUNCHES = 4 };

TestSuite(again, .init = support_setup, .fini = support_teardown, .timeout = 120);

/* How many launches of each kernel fell into each bucket, by the calls that were made. */
typedef uint64_t launch_log[KERNELS][TELEM_BUCKETS];

static const char *kernel_name(unsigned kernel)
{
    static char name[16];

    snprintf(name, sizeof(name), "k%02u", kernel);
    return name;
}

/* Some kernels rest, some keep near one duration, and some are all over the place. */
static void launch_some(unsigned kernels, launch_log whole, launch_log round)
{
    for (unsigned kernel = 0; kernel < kernels; kernel++) {
        for (long left = random() % MOST_LAUNCHES; left > 0; left--) {
            long most_ns = kernel % 2 ? 1L << random() % 30 : 3000;
            uint64_t duration_ns = (uint64_t)(random() % most_ns);

            telem_kernel_launch_named(kernel_name(kernel), NULL, NULL, 0, NULL, 0, duration_ns);
            whole[kernel][telem_bucket_number(duration_ns)]++;
            round[kernel][telem_bucket_number(duration_ns)]++;
        }
    }
}

static void assert_has_log(telem_snapshot *snapshot, launch_log log)
{
    for (unsigned kernel = 0; kernel < KERNELS; kernel++) {
        const telem_metric *metric =
            telem_snapshot_find_kernel(snapshot, kernel_name(kernel), NULL);
        uint64_t counts[TELEM_BUCKETS] = {0};

        for (size_t i = 0; metric && i < metric->bucket_count; i++)
            counts[telem_bucket_number(metric->buckets[i].lowest_ns)] = metric->buckets[i].count;
        cr_assert_arr_eq(counts, log[kernel], sizeof(counts), "%s", kernel_name(kernel));
    }
    telem_snapshot_free(snapshot);
}

Test(again, sums_and_differences_have_every_launch_in_its_bucket)
{
    static launch_log whole;
    static launch_log round;

    telem_counter_add(telem_counter_register("steps", NULL), 1);

    telem_reader *reader = telem_reader_attach_self(NULL);
    telem_snapshot *earlier = telem_snapshot_take_again(reader, 0, NULL, TELEM_TAKE_FOR_SUM, NULL);
    for (unsigned i = 0; i < ROUNDS; i++) {
        memset(round, 0, sizeof(round));
        launch_some(i < KERNELS ? i : KERNELS, whole, round);

        telem_snapshot *later =
            telem_snapshot_take_again(reader, 0, earlier, TELEM_TAKE_FOR_SUM, NULL);
        cr_assert_eq(telem_snapshot_summary(later)->metric_count, 1);
        assert_has_log(telem_snapshot_diff(later, earlier, NULL), round);
        assert_has_log(telem_snapshot_sum((const telem_snapshot *[]){later}, 1, 0, NULL), whole);
        telem_snapshot_free(earlier);
        earlier = later;
    }
    telem_snapshot_free(earlier);
    telem_reader_close(reader);
}
