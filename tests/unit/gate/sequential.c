/*
 * How `bench --until-decided` fares on real noise, resampled with fixed seeds.
 *
 * noise.csv has the microseconds that 20 phases of one program took in 1,000 consecutive runs on a
 * shared two-core virtual machine. A phase varies by about 22 % from run to run, and the first by
 * twice that. Two neighbouring rows make a pair. $TEST_NOISE may name another such file.
 */
#include "gate/sequential.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>

#include "gate/difference.h"

enum { FIGURES = 20, MOST_ROWS = 3000, MOST_PAIRS = 20000, TRIALS = 400 };
enum noise { REAL, DRIFTING, TWO_HUMPED };

static double rows[MOST_ROWS][FIGURES];
static size_t row_count;

static void load(void)
{
    char *path;
    char line[512];

    cr_assert(asprintf(&path, "%s/tests/unit/gate/noise.csv", getenv("TEST_SOURCE_DIR")) > 0);

    FILE *file = fopen(getenv("TEST_NOISE") ? getenv("TEST_NOISE") : path, "re");

    cr_assert(file && fgets(line, sizeof line, file), "cannot read %s", path);
    for (; row_count < MOST_ROWS && fgets(line, sizeof line, file); row_count++) {
        char *at = line;

        for (size_t i = 0; i < FIGURES; i++, at++)
            rows[row_count][i] = strtod(at, &at);
    }
    cr_assert_geq(row_count, 1000);
    fclose(file);
    free(path);
}

TestSuite(sequential, .init = load, .timeout = 200);

struct scenario {
    enum noise noise;
    double slowdown; /* of one figure */
    int one_run_in;  /* so many has it */
};

/* Under drift each run takes 2 % longer than the last. Under two humps a third take 1.6 times. */
static void add_pair(struct sequential *tests, struct scenario scenario, size_t slow,
                     unsigned short seed[3])
{
    size_t first = 2 * (size_t)(erand48(seed) * (double)row_count / 2);
    size_t base = erand48(seed) < 0.5 ? 0 : 1;
    double scales[] = {1, scenario.noise == DRIFTING ? 1.02 : 1};
    double slowdown = erand48(seed) * scenario.one_run_in < 1 ? scenario.slowdown : 0;

    for (size_t run = 0; scenario.noise == TWO_HUMPED && run < 2; run++)
        scales[run] = erand48(seed) < 1.0 / 3 ? 1.6 : 1;
    for (size_t i = 0; i < FIGURES; i++)
        sequential_add(&tests[i], rows[first + base][i] * scales[base],
                       rows[first + !base][i] * scales[!base] * (i == slow ? 1 + slowdown : 1));
}

struct record {
    int caught; /* the slow figure failed */
    int alarms; /* only another did */
    int passed;
    double median_pairs;
};

/* Adds one search to the record, and returns its pairs. */
static size_t search(struct record *record, struct scenario scenario, size_t slow,
                     unsigned short seed[3])
{
    struct sequential tests[FIGURES];
    enum outcome outcome = OUTCOME_UNDECIDED;
    size_t pairs = 0;

    for (size_t i = 0; i < FIGURES; i++)
        tests[i] =
            (struct sequential){.threshold = DEFAULT_THRESHOLD, .tests = FIGURES, .worse = 1};
    while (outcome == OUTCOME_UNDECIDED && pairs < MOST_PAIRS) {
        for (size_t look = sequential_next_look(pairs); pairs < look; pairs++)
            add_pair(tests, scenario, slow, seed);
        outcome = OUTCOME_PASS;
        for (size_t i = 0; i < FIGURES; i++) {
            sequential_look(&tests[i]);
            outcome = outcome_worst(outcome, tests[i].outcome);
        }
    }

    bool caught = scenario.slowdown > 0 && tests[slow].outcome == OUTCOME_FAIL;

    record->caught += caught;
    record->alarms += outcome == OUTCOME_FAIL && !caught;
    record->passed += outcome == OUTCOME_PASS;
    for (size_t i = 0; i < FIGURES; i++)
        sequential_release(&tests[i]);
    return pairs;
}

static struct record simulate_rare(enum noise noise, double slowdown, int one_run_in)
{
    struct scenario scenario = {noise, slowdown, one_run_in};
    unsigned short seed[3] = {noise, (unsigned short)(slowdown * 100), 14};
    long double lengths[TRIALS];
    struct record record = {0};

    for (size_t trial = 0; trial < TRIALS; trial++)
        lengths[trial] = search(&record, scenario, trial % FIGURES, seed);
    record.median_pairs = (double)median_of_sorted(lengths, sort_known(lengths, TRIALS));
    cr_log_info("%s noise, %2.0f %% slower in 1 run of %d: %d caught, %d false alarms and %d "
                "passes in %d searches, after a median of %.0f pairs",
                (const char *[]){"real", "drifting", "two-humped"}[noise], slowdown * 100,
                one_run_in, record.caught, record.alarms, record.passed, TRIALS,
                record.median_pairs);
    return record;
}

static struct record simulate(enum noise noise, double slowdown)
{
    return simulate_rare(noise, slowdown, 1);
}

static void expect_sound(enum noise noise, double most_pairs)
{
    struct record same = simulate(noise, 0);
    struct record large = simulate(noise, 0.10);

    cr_expect_lt(same.alarms, TRIALS / 100);
    cr_expect_geq(same.passed, TRIALS * 95 / 100);
    cr_expect_geq(large.caught, TRIALS * 95 / 100);
    cr_expect_leq(large.median_pairs, most_pairs);
    cr_expect_geq(simulate(noise, 0.05).caught, TRIALS * 95 / 100);
    cr_expect_geq(simulate_rare(noise, 9, 8).caught, TRIALS * 95 / 100);
}

Test(sequential, real_noise_gives_few_alarms_and_slowdowns_are_caught)
{
    expect_sound(REAL, 150);
}

Test(sequential, so_it_is_when_the_machine_drifts)
{
    expect_sound(DRIFTING, 150);
}

Test(sequential, so_it_is_with_two_humps_but_later)
{
    expect_sound(TWO_HUMPED, 500);
}

/* A figure of 100 that varies by 0.1 %. In one pair, if there is such, NEW's is `odd` times that.
 */
static enum outcome decide_quiet(size_t pairs, double slowdown, size_t odd_pair, double odd)
{
    struct sequential test = {.threshold = 0.05, .tests = FIGURES, .worse = 1};

    for (size_t pair = 0; pair < pairs; pair++) {
        double base = pair == odd_pair && odd < 1 ? 100 / odd : 100;
        double next = pair == odd_pair && odd > 1 ? 100 * odd : 100;

        sequential_add(&test, base, next * (1 + slowdown) + 0.1 * sin((double)pair));
        sequential_look(&test);
    }
    sequential_release(&test);
    return test.outcome;
}

Test(sequential, one_slow_run_of_new_takes_a_pass_back_until_it_is_outweighed)
{
    cr_expect_eq(decide_quiet(30, 0, 30, 10), OUTCOME_PASS);
    cr_expect_eq(decide_quiet(31, 0, 30, 10), OUTCOME_UNDECIDED);
    cr_expect_eq(decide_quiet(1000, 0, 30, 10), OUTCOME_PASS);
    cr_expect_eq(decide_quiet(31, 0, 30, 0.1), OUTCOME_PASS);
}

Test(sequential, quiet_figures_are_decided_soon_and_by_the_threshold)
{
    static const struct {
        double slowdown;
        enum outcome outcome;
    } cases[] = {{-0.9, OUTCOME_PASS},
                 {0, OUTCOME_PASS},
                 {0.04, OUTCOME_PASS},
                 {0.055, OUTCOME_FAIL},
                 {2.0, OUTCOME_FAIL}};

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        cr_expect_eq(decide_quiet(35, cases[i].slowdown, 0, 1), cases[i].outcome, "%g",
                     cases[i].slowdown);
        cr_expect_eq(decide_quiet(5, cases[i].slowdown, 0, 1), OUTCOME_UNDECIDED);
    }
}
