/* How often the gate cries wolf, and how often it misses one, on seeded noise. */
#include "gate/comparison.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

#include "gate/sample_file.h"

enum { TIMERS = 50, SAMPLES = 10, TRIALS = 200, SLOW_TIMER = 17 };

#define NOISE 0.03

static double normal(unsigned short seed[3])
{
    double radius = sqrt(-2 * log(1 - erand48(seed)));

    return radius * cos(2 * M_PI * erand48(seed));
}

static struct suite simulate(unsigned short seed[3], double slowdown)
{
    struct suite suite = {0};
    struct text json = {0};
    telem_error error;

    for (int sample = 0; sample < SAMPLES; sample++) {
        text_add(&json, "{\"schema\":\"telemetry.snapshot/1\",\"timers\":[");
        for (int timer = 0; timer < TIMERS; timer++)
            text_format(&json, "%s{\"name\":\"t%d\",\"count\":100,\"total_ns\":%.0f}",
                        timer ? "," : "", timer,
                        1e8 * (timer + 1) * exp(NOISE * normal(seed)) *
                            (timer == SLOW_TIMER ? slowdown : 1));
        text_add(&json, "]}\n");
    }
    cr_assert(suite_parse(&suite, &(struct text_file){"noise", json.data, json.length}, &error),
              "%s", error.message);
    text_free(&json);
    return suite;
}

/* The trials that fail; with a `culprit`, those that fail and name it first. */
static int count_failures(unsigned short seed[3], double slowdown, double threshold,
                          const char *culprit)
{
    const struct comparison_options options = {.threshold = threshold};
    int failures = 0;

    for (int trial = 0; trial < TRIALS; trial++) {
        struct suite base = simulate(seed, 1);
        struct suite next = simulate(seed, slowdown);
        struct comparison comparison = comparison_make(&base, &next, &options);

        cr_assert(comparison.tests == TIMERS && comparison.outcome != OUTCOME_UNDECIDED);
        failures +=
            comparison.outcome == OUTCOME_FAIL &&
            (!culprit ||
             !strcmp(((struct difference *)comparison.differences.at[0])->series->figure.name,
                     culprit));
        comparison_release(&comparison);
        suite_release(&base);
        suite_release(&next);
    }
    return failures;
}

Test(simulation, at_most_3_percent_of_unchanged_comparisons_fail, .timeout = 200)
{
    int alarms = count_failures((unsigned short[]){1, 2, 3}, 1, DEFAULT_THRESHOLD, NULL);

    cr_log_info("%d false alarms in %d trials", alarms, TRIALS);
    cr_expect_leq(alarms, TRIALS * 3 / 100);
}

/*
 * 0.05 of the trials are expected at most, and twice that is past chance. Uncorrected, most fail.
 */
Test(simulation, the_correction_alone_keeps_false_alarms_rare, .timeout = 200)
{
    cr_expect_leq(count_failures((unsigned short[]){7, 8, 9}, 1, 0, NULL), TRIALS * 10 / 100);
}

Test(simulation, a_10_percent_slowdown_is_named_in_at_least_95_percent, .timeout = 200)
{
    int caught = count_failures((unsigned short[]){4, 5, 6}, 1.10, DEFAULT_THRESHOLD, "t17");

    cr_log_info("caught in %d of %d trials", caught, TRIALS);
    cr_expect_geq(caught, TRIALS * 95 / 100);
}
