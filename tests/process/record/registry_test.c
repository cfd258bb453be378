#include <stdlib.h>
#include <string.h>

#include "own.h"

RECORD_SUITE(registry);

static telem_counter labelled(const char *name, const telem_label *labels, size_t count)
{
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;

    options.labels = labels;
    options.label_count = count;
    return telem_counter_register(name, &options);
}

Test(registry, a_metric_is_its_name_and_its_labels_in_any_order)
{
    telem_counter first = labelled("n", (telem_label[]){{"a", "1"}, {"c", "3"}, {"b", "2"}}, 3);

    cr_assert(first.id);
    cr_assert_eq(labelled("n", (telem_label[]){{"c", "3"}, {"b", "2"}, {"a", "1"}}, 3).id,
                 first.id);
    cr_assert_neq(labelled("n", (telem_label[]){{"a", "1"}, {"b", "3"}, {"c", "2"}}, 3).id,
                  first.id);
    cr_assert_neq(labelled("n", (telem_label[]){{"ab", "c"}}, 1).id,
                  labelled("n", (telem_label[]){{"a", "bc"}}, 1).id);
}

Test(registry, the_first_options_win_and_strings_are_copied)
{
    char unit[] = "bytes";
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;

    options.unit = unit;
    telem_counter_register("n", &options);
    memcpy(unit, "pages", sizeof unit);
    telem_counter_register("n", &options);
    own_snapshot(0);
    cr_assert_str_eq(own_metric(TELEM_KIND_COUNTER, "n")->unit, "bytes");
    cr_assert_eq(own_counter("n"), 0);
}

Test(registry, one_name_has_one_kind_but_kernels_have_names_of_their_own)
{
    cr_assert(telem_timer_register("matmul", NULL).id);
    cr_assert_not(telem_gauge_register("matmul", NULL).id);
    cr_assert_not(labelled("matmul", (telem_label[]){{"a", "1"}}, 1).id);
    cr_assert(telem_kernel_register("matmul", NULL, NULL, NULL).id);
    own_snapshot(0);
    cr_assert_eq(own_errors("kind_conflict"), 2);
}

Test(registry, bad_arguments_give_the_zero_handle_on_which_calls_do_nothing)
{
    static char name[TELEM_MAX_STRING + 2];
    const char *keys[TELEM_MAX_KEYS + 1] = {0};
    telem_metric_options unsized = {0};

    memset(name, 'x', TELEM_MAX_STRING + 1);
    for (int i = 0; i < TELEM_MAX_KEYS; i++)
        keys[i] = "k";
    cr_assert_not(telem_counter_register(name, NULL).id);
    cr_assert(telem_counter_register(name + 1, NULL).id);
    cr_assert_not(telem_counter_register(NULL, NULL).id);
    cr_assert_not(telem_counter_register("", NULL).id);
    cr_assert_not(telem_counter_register("n", &unsized).id);
    cr_assert_not(labelled("n", (telem_label[]){{"a", "1"}, {"a", "2"}}, 2).id);
    cr_assert_not(labelled("n", (telem_label[]){{"a", NULL}}, 1).id);
    cr_assert_not(labelled("n", NULL, 1).id);
    cr_assert(telem_kernel_register("k", NULL, keys, NULL).id);
    cr_assert_not(telem_kernel_register("k", NULL, keys, SUPPORT_ARGV("one more")).id);
    telem_counter_add((telem_counter){0}, 1);
    telem_timer_record((telem_timer){0}, 1);
    own_snapshot(0);
    cr_assert_eq(own_summary()->metric_count, 2);
    cr_assert_eq(own_counter(name + 1), 0);
    cr_assert_eq(own_errors("name_too_long"), 1);
    cr_assert_eq(own_errors("bad_argument"), 6);
    cr_assert_eq(own_errors("too_many_keys"), 1);
}

static void *register_many(void *unused)
{
    char name[16];

    for (int i = 0; i < 50000; i++) {
        snprintf(name, sizeof name, "m%05d", i);
        telem_counter_add(telem_counter_register(name, NULL), (uint64_t)i);
    }
    return unused;
}

Test(registry, racing_threads_register_fifty_thousand_metrics_once_each)
{
    own_run_threads(3, register_many, NULL);

    const telem_snapshot *snapshot = own_snapshot(0);
    size_t wrong = 0;

    cr_assert_eq(own_summary()->metric_count, 50000);
    for (size_t i = 0; i < 50000; i++)
        wrong += telem_snapshot_metric(snapshot, i)->value != 3 * i;
    cr_assert_eq(wrong + own_summary()->error_count, 0);
}

Test(registry, the_limit_of_metrics_refuses_only_new_ones)
{
    setenv("TELEM_MAX_METRICS", "2", 1);
    telem_counter_register("a", NULL);
    telem_counter_register("b", NULL);
    cr_assert_not(telem_counter_register("c", NULL).id);
    telem_counter_add(telem_counter_register("b", NULL), 4);
    telem_kernel_launch_named("k", NULL, NULL, 0, NULL, 0, 1);
    own_snapshot(0);
    cr_assert_eq(own_counter("b"), 4);
    cr_assert_eq(own_errors("too_many_metrics"), 2);
    cr_assert_eq(own_summary()->dropped_samples, 1);
}

Test(registry, a_launch_by_name_meets_the_handle_and_a_wrong_count_still_counts)
{
    telem_kernel kernel = telem_kernel_register("mm", "f32", SUPPORT_ARGV("m"), SUPPORT_ARGV("wg"));

    telem_kernel_launch(kernel, (uint64_t[]){64, 256}, 2, 700);
    telem_kernel_launch_named("mm", "f32", (telem_value[]){{"m", 8}}, 1, (telem_value[]){{"wg", 4}},
                              1, TELEM_UNKNOWN);
    telem_kernel_launch_named("mm", "f32", (telem_value[]){{"m", 1}, {"wg", 2}}, 2, NULL, 0, 0);
    telem_kernel_launch(kernel, (uint64_t[]){1}, 1, 0);

    const telem_snapshot *snapshot = own_snapshot(0);
    const telem_metric *figures = own_metric(TELEM_KIND_KERNEL, "mm");
    const size_t shape_counts[] = {1, 1, 2, 0};

    cr_assert(figures->count == 4 && figures->timed_count == 3 && figures->total_ns == 700);
    for (size_t i = 0; i < 4; i++)
        cr_assert_eq(telem_snapshot_launch(snapshot, i)->shape_count, shape_counts[i]);
    cr_assert_eq(telem_snapshot_launch(snapshot, 1)->tuning[0].value, 4);
    cr_assert_eq(own_errors("wrong_value_count"), 1);
}

Test(registry, a_wrong_count_is_caught_long_after_the_first_use)
{
    telem_kernel kernel = telem_kernel_register("mm", NULL, SUPPORT_ARGV("m", "n"), NULL);

    for (int i = 0; i < 100000; i++)
        telem_kernel_launch(kernel, (uint64_t[]){1, 2}, i % 2 ? 1 : 2, 700);
    own_snapshot(0);
    cr_assert_eq(own_metric(TELEM_KIND_KERNEL, "mm")->count, 100000);
    cr_assert_eq(own_errors("wrong_value_count"), 50000);
}
