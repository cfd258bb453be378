/* The quick ways of recording, past the points at which they must settle, look up or give way. */
#include <stdio.h>

#include "own.h"

RECORD_SUITE(quick);

#define LARGE_NS (UINT64_C(1) << 32)

/* Several times what a pair takes before it settles. */
enum { SAMPLES = 100000, SHAPES = 8 };

/* Mostly the largest that a pair takes as they are, so that its total comes closest to overflow. */
static uint64_t duration_of(uint64_t i)
{
    if (i % 40000 >= 39997)
        return LARGE_NS << i / 40000 * 20;
    return i % 100 ? LARGE_NS - 1 : i / 100 % 40;
}

static void assert_whole(const telem_metric *metric)
{
    uint64_t total_ns = 0;
    uint64_t in_buckets = 0;

    for (uint64_t i = 0; i < SAMPLES; i++)
        total_ns += duration_of(i);
    cr_assert(metric->count == SAMPLES && metric->total_ns == total_ns);
    cr_assert(metric->by_span[0].count == SAMPLES && metric->by_span[0].total_ns == total_ns);
    for (size_t b = 0; b < metric->bucket_count; b++) {
        const telem_bucket *bucket = &metric->buckets[b];
        uint64_t count = 0;

        for (uint64_t i = 0; i < SAMPLES; i++)
            count += duration_of(i) >= bucket->lowest_ns && duration_of(i) <= bucket->highest_ns;
        cr_assert_eq(bucket->count, count, "from %lu", bucket->lowest_ns);
        in_buckets += count;
    }
    cr_assert_eq(in_buckets, SAMPLES);
}

Test(quick, durations_from_0_to_days_keep_their_total_and_their_buckets)
{
    telem_timer timer = telem_timer_register("timer", NULL);
    telem_kernel kernel = telem_kernel_register("kernel", NULL, NULL, NULL);

    for (uint64_t i = 0; i < SAMPLES; i++) {
        telem_timer_record(timer, duration_of(i));
        telem_kernel_launch(kernel, NULL, 0, duration_of(i));
    }
    own_snapshot(0);
    assert_whole(own_metric(TELEM_KIND_TIMER, "timer"));
    assert_whole(own_metric(TELEM_KIND_KERNEL, "kernel"));
    cr_assert_eq(own_metric(TELEM_KIND_KERNEL, "kernel")->by_shape[0].count, SAMPLES);
}

static telem_kernel register_matmul(void)
{
    return telem_kernel_register("matmul", NULL, (const char *[]){"m", "n", "k", NULL}, NULL);
}

/* Each of the shape's three values is one bit of its number. */
static void launch_shape(uint64_t number)
{
    uint64_t values[] = {number >> 2, number >> 1 & 1, number & 1};

    telem_kernel_launch(register_matmul(), values, 3, 100 + number);
}

Test(quick, a_shape_gets_its_own_row_whatever_followed_the_last_one_before)
{
    uint64_t counts[SHAPES] = {0};
    uint64_t number = 0;

    for (uint64_t i = 0; i < 3 * SAMPLES; i++) {
        uint64_t step = i / 50 % SHAPES;

        number = (number + step) % SHAPES;
        counts[number]++;
        launch_shape(number);
    }
    own_snapshot(0);

    const telem_metric *matmul = own_metric(TELEM_KIND_KERNEL, "matmul");

    cr_assert_eq(matmul->by_shape_count, SHAPES);
    for (uint64_t i = 0; i < SHAPES; i++) {
        cr_assert_eq(matmul->by_shape[i].count, counts[i]);
        cr_assert_eq(matmul->by_shape[i].total_ns, counts[i] * (100 + i));
    }
}

static void *grow_and_launch(void *unused)
{
    char name[256];

    for (int i = 0; i < 2000; i++) {
        snprintf(name, sizeof name, "%0200d", i);
        telem_counter_register(name, NULL);
    }
    launch_shape(1);
    return unused;
}

Test(quick, a_thread_follows_a_row_that_another_made_after_the_segment_had_grown)
{
    for (int i = 0; i < 1000; i++)
        launch_shape(0);
    own_run_threads(1, grow_and_launch, NULL);
    for (uint64_t i = 0; i < 1000; i++)
        launch_shape(i % 2);
    own_snapshot(0);

    const telem_metric *matmul = own_metric(TELEM_KIND_KERNEL, "matmul");

    cr_assert(matmul->by_shape[0].count == 1500 && matmul->by_shape[1].count == 501);
}

Test(quick, a_span_that_outlives_the_one_around_it_leaves_no_span_open)
{
    telem_timer outer = telem_timer_register("outer", NULL);
    telem_timer inner = telem_timer_register("inner", NULL);

    TELEM_SPAN("main");
    uint64_t main_id = telem_span_current();

    for (int i = 0; i < SAMPLES; i++) {
        telem_span first = telem_span_begin(outer);
        telem_span second = telem_span_begin(inner);

        telem_span_end(i % 2 ? &first : &second);
        telem_span_end(i % 2 ? &second : &first);
        if (telem_span_current() != main_id)
            cr_assert_fail("after round %d", i);
    }
    own_snapshot(0);
    cr_assert_eq(own_summary()->open_span_count, 1);
    cr_assert_eq(own_metric(TELEM_KIND_TIMER, "inner")->by_span[0].count, SAMPLES);
    cr_assert_eq(own_metric(TELEM_KIND_TIMER, "outer")->by_span[0].count, SAMPLES);
}
