/* Seeded random records and resets in this very process, against a plain model. */
#include <math.h>
#include <stdlib.h>

#include <telemetry/telemetry.h>

#include "script.h"

READER_SUITE(property);

enum { NAMES = 6, WINDOWS = 3, STEPS = 6000, SAMPLES = 5000 };

static const char *const windows[WINDOWS] = {"a", "b", NULL};
static const char *const names[NAMES] = {"plain",    "\"q\"\\\n",  "\x1b[31m<b>",
                                         "\xff\xc3", "\\xff\\xc3", "=é\xe2\x80\xa8"};

struct model {
    uint64_t values[NAMES];
    uint64_t counts[NAMES];
    uint64_t totals[NAMES];
    uint64_t launches;
    uint64_t resets;
};

static struct model models[WINDOWS];
static double level;
static uint64_t launched;

static void record_something(uint64_t *random)
{
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;
    size_t which = next_random(random) % NAMES;
    uint64_t amount = next_random(random) >> next_random(random) % 63;
    uint64_t choice = next_random(random) % 4;
    telem_label label = {names[which], names[which]};

    options.labels = &label;
    options.label_count = 1;
    if (choice == 0)
        telem_counter_add(telem_counter_register(names[which], NULL), amount);
    else if (choice == 1)
        telem_timer_record(telem_timer_register("timer", &options), amount);
    else if (choice == 2)
        telem_gauge_set(telem_gauge_register("gauge", NULL), level = (double)amount / 3);
    else
        telem_kernel_launch_named(names[which], NULL, &(telem_value){"n", launched++}, 1, NULL, 0,
                                  amount % 2 ? amount : TELEM_UNKNOWN);
    for (struct model *model = models; model < models + WINDOWS; model++) {
        model->values[which] += choice == 0 ? amount : 0;
        model->counts[which] += choice == 1;
        model->totals[which] += choice == 1 ? amount : 0;
        model->launches += choice == 3;
    }
}

static bool agrees(const telem_snapshot *snapshot, const struct model *model)
{
    static const telem_metric none;
    const telem_summary *summary = telem_snapshot_summary(snapshot);
    const telem_metric *gauge = telem_snapshot_find(snapshot, TELEM_KIND_GAUGE, "gauge", NULL, 0);
    bool same = (gauge ? gauge->level : 0) == level &&
                summary->launch_count + summary->dropped_launches == model->launches;
    uint64_t numbers = 0;

    for (size_t i = 0; i < NAMES; i++) {
        const telem_metric *sum =
            telem_snapshot_find(snapshot, TELEM_KIND_COUNTER, names[i], NULL, 0);
        const telem_metric *timer = telem_snapshot_find(snapshot, TELEM_KIND_TIMER, "timer",
                                                        &(telem_label){names[i], names[i]}, 1);
        uint64_t bucketed = 0;

        timer = timer ? timer : &none;
        for (size_t j = 0; j < timer->bucket_count; j++)
            bucketed += timer->buckets[j].count;
        same &= (sum ? sum->value : 0) == model->values[i] && timer->count == model->counts[i] &&
                timer->total_ns == model->totals[i] && bucketed == timer->count;
    }
    /* The launches that are listed are the newest, so their distances from the end are 1 to n. */
    for (size_t i = 0; i < summary->launch_count; i++)
        numbers += launched - telem_snapshot_launch(snapshot, i)->shape[0].value;
    return same && numbers == summary->launch_count * (summary->launch_count + 1) / 2;
}

static void expect_agreement(const telem_snapshot *snapshot, const struct model *model, int step)
{
    telem_error error;
    char *json = telem_snapshot_to_json(snapshot, &error);
    telem_snapshot *parsed =
        keep(telem_snapshot_from_json(json, strlen(json), NULL, &error), &error);
    char *again = telem_snapshot_to_json(parsed, &error);

    cr_assert(agrees(snapshot, model) && agrees(parsed, model), "at step %d: %s", step, json);
    cr_assert(strcmp(json, again) == 0, "%s\nbecame\n%s", json, again);
    free(json);
    free(again);
}

Test(property, records_and_resets_agree_with_a_plain_model_also_through_json)
{
    uint64_t random = 2024;

    setenv("TELEM_LAUNCH_RING_BYTES", "4096", 1);
    cr_assert_eq(telem_init("me", NULL), 0);
    telem_reader *reader = attach("me", 0);

    for (int step = 0; step < STEPS; step++) {
        size_t window = next_random(&random) % WINDOWS;
        bool reset = windows[window] && next_random(&random) % 2;

        record_something(&random);
        if (next_random(&random) % 40)
            continue;

        const telem_snapshot *snapshot = (reset ? take_and_reset : take)(reader, windows[window]);
        expect_agreement(snapshot, &models[window], step);
        EXPECT_EQUAL(telem_snapshot_process(snapshot, 0)->window_sequence,
                     windows[window] ? models[window].resets : TELEM_UNKNOWN);
        if (reset)
            models[window] = (struct model){.resets = models[window].resets + 1};
    }
    cr_assert_gt(telem_snapshot_summary(take(reader, NULL))->dropped_launches, 0);
}

static int compare_samples(const void *left, const void *right)
{
    return (*(const uint64_t *)left > *(const uint64_t *)right) -
           (*(const uint64_t *)left < *(const uint64_t *)right);
}

/* Uniform, exponential, heavy-tailed, two-humped, and over all magnitudes. */
static uint64_t draw(int distribution, uint64_t *random)
{
    double uniform = ((double)(next_random(random) >> 11) + 1) / 0x1p52;
    double values[] = {uniform * 100, -log(uniform) * 1e6, 1000 / pow(uniform, 2),
                       uniform < 0.9 ? 500 + uniform * 50 : uniform * 1e9, exp2(uniform * 63)};

    return (uint64_t)fmin(values[distribution], 0x1p63);
}

Test(property, percentiles_are_within_3_2_percent_of_the_sorted_samples)
{
    static const int thousandths[] = {1, 70, 250, 500, 900, 990, 999, 1000};
    static uint64_t samples[SAMPLES];
    telem_timer timer = telem_timer_register("t", NULL);
    telem_reader *reader = attach(NULL, 0);
    uint64_t random = 99;

    for (int distribution = 0; distribution < 5; distribution++) {
        for (size_t i = 0; i < SAMPLES; i++)
            telem_timer_record(timer, samples[i] = draw(distribution, &random));
        qsort(samples, SAMPLES, sizeof(*samples), compare_samples);

        const telem_metric *read = metric(take_and_reset(reader, "w"), TELEM_KIND_TIMER, "t");
        for (size_t i = 0; i < sizeof(thousandths) / sizeof(*thousandths); i++) {
            int rank = SAMPLES * thousandths[i] / 1000;
            double exact = (double)samples[rank - 1];
            double found = (double)telem_metric_percentile(read, thousandths[i] / 10.0);

            cr_assert(fabs(found - exact) <= 0.032 * exact, "distribution %d: %g, not %g",
                      distribution, found, exact);
        }
    }
}
