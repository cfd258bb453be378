/* Why stored figures may be too low: in files that say so, in those that do not, and subtracted. */
#include "shm/errors.h"
#include "texts.h"

#define ERRORS(cause, count) ",'errors':[{'cause':'" cause "','count':" #count "}]"
#define ADAPTER(list, name, cause, value)                                                          \
    ",'" list "':[{'name':'" name "','labels':{'adapter':'cuda','cause':'" cause                   \
    "'},'value':" #value "}]"
#define ATTACHED(value) ",'gauges':[{'name':'adapter_attached','value':" #value "}]"
/* The first release took -5 for a duration of 2^64 - 5. */
#define WITH_MINUS_5(total)                                                                        \
    ",'timers':[{'name':'t','count':2,'total_ns':" #total                                          \
    ",'buckets':[[17870283321406128128,18446744073709551615,1]]}]"

TestSuite(incomplete, .init = support_setup, .fini = support_teardown, .timeout = 120);

static telem_snapshot *parse_keys(const char *keys)
{
    char text[1024];

    snprintf(text, sizeof(text), HEAD "%s}", keys);
    return parse(text);
}

/* Frees the snapshot. */
static void expect_causes(telem_snapshot *snapshot, const char *causes)
{
    char part[256];

    snprintf(part, sizeof(part), "'incomplete':[%s]", causes);
    expect_written(snapshot, part);
}

Test(incomplete, a_file_is_judged_by_what_it_holds)
{
    static const char *const cases[][2] = {
        {",'dropped':{'launches':9,'submissions':9},'processes':[{'state':'dead'}]", ""},
        {ERRORS("no_space", 0), ""},
        {ERRORS("no_space", 1) ",'dropped':{'samples':3}", "'no_space'"},
        {ERRORS("of_a_later_version", 1), "'of_a_later_version'"},
        {ERRORS("no_ring", 1) ",'dropped':{'samples':3}", "'dropped_samples'"},
        {",'dropped':{'processes':1}", "'dropped_processes'"},
        {",'processes':[{'memory_partial':true}]", "'too_many_storages'"},
        {ADAPTER("counters", "adapter_errors", "activity_refused", 1), "'activity_refused'"},
        {ADAPTER("counters", "adapter_errors", "dropped_records", 0), ""},
        {ADAPTER("counters", "adapter_errors", "pop_without_push", 1), ""},
        {ADAPTER("gauges", "adapter_incomplete", "records_late", 1), "'records_late'"},
        {ADAPTER("gauges", "adapter_incomplete", "records_late", 0), ""},
        {ATTACHED(0), "'not_attached'"},
        {ATTACHED(1), ""},
        {WITH_MINUS_5(995), "'negative_duration'"},
        {WITH_MINUS_5(18446744073709551614), ""},
        {ERRORS("no_space", 1) ",'incomplete':[]", "'no_space'"},
        {ERRORS("no_space", 1) ",'incomplete':['z','no_space','a']", "'a','no_space','z'"}};

    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
        expect_causes(parse_keys(cases[i][0]), cases[i][1]);
}

Test(incomplete, a_filter_hides_no_cause)
{
    telem_snapshot *snapshot =
        parse_keys(ADAPTER("counters", "adapter_errors", "lost_launches", 1));

    telem_snapshot_filter(snapshot, SUPPORT_ARGV("matmul"), 1);
    cr_assert_null(telem_snapshot_metric(snapshot, 0));
    cr_assert_str_eq(telem_snapshot_incomplete(snapshot, 0)->advice,
                     telem_cause_advice("lost_launches"));
    expect_causes(snapshot, "'lost_launches'");
}

Test(incomplete, a_filter_keeps_with_bytes_what_says_that_some_are_hidden)
{
    const char *keys =
        ",'counters':[{'name':'download_bytes','value':0},{'name':'rows','value':1}],"
        "'gauges':[{'name':'open_mappings','value':1}]";
    telem_snapshot *bytes = parse_keys(keys);
    telem_snapshot *rows = parse_keys(keys);

    telem_snapshot_filter(bytes, SUPPORT_ARGV("down*"), 1);
    telem_snapshot_filter(rows, SUPPORT_ARGV("rows"), 1);
    cr_assert_not_null(telem_snapshot_find(bytes, TELEM_KIND_GAUGE, "open_mappings", NULL, 0));
    cr_assert_eq(telem_snapshot_summary(rows)->metric_count, 1);
    telem_snapshot_free(bytes);
    telem_snapshot_free(rows);
}

Test(incomplete, a_difference_keeps_what_grew_what_lasts_and_what_has_no_count)
{
    static const char *const cases[][3] = {
        {ERRORS("span_wrong_thread", 2), ERRORS("span_wrong_thread", 2), ""},
        {ERRORS("span_wrong_thread", 2), ERRORS("span_wrong_thread", 3), "'span_wrong_thread'"},
        {ERRORS("too_many_metrics", 1), ERRORS("too_many_metrics", 1), "'too_many_metrics'"},
        {",'dropped':{'samples':3}", ",'dropped':{'samples':3}", ""},
        {",'dropped':{'samples':3}", ",'dropped':{'samples':4}", "'dropped_samples'"},
        {",'incomplete':['lost_launches']", ",'incomplete':['lost_launches']", "'lost_launches'"},
        {ADAPTER("gauges", "adapter_incomplete", "stepped_aside", 1),
         ADAPTER("gauges", "adapter_incomplete", "stepped_aside", 1), "'stepped_aside'"}};

    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        telem_snapshot *earlier = parse_keys(cases[i][0]);
        telem_snapshot *later = parse_keys(cases[i][1]);

        expect_causes(telem_snapshot_diff(later, earlier, NULL), cases[i][2]);
        telem_snapshot_free(earlier);
        telem_snapshot_free(later);
    }
}

static const char *harm_of(const char *cause)
{
    char keys[256];

    snprintf(keys, sizeof(keys), ",'errors':[{'cause':'%s','count':1}]", cause);
    telem_snapshot *snapshot = parse_keys(keys);
    telem_snapshot *same = telem_snapshot_diff(snapshot, snapshot, NULL);
    const char *harm = "none";

    if (telem_snapshot_incomplete(same, 0))
        harm = "lasts";
    else if (telem_snapshot_incomplete(snapshot, 0))
        harm = "window";
    telem_snapshot_free(same);
    telem_snapshot_free(snapshot);
    return harm;
}

/* The manual's table has a line for each harm, whose last column lists the causes. */
static void expect_listed_causes_do(const char *page, const char *harm)
{
    char format[64];
    char causes[2048];
    char cause[64];
    int length;

    snprintf(format, sizeof(format), "\n| %s |", harm);
    const char *line = strstr(page, format);

    cr_assert_not_null(line, "the manual has no harm %s", harm);
    cr_assert_eq(sscanf(line, " |%*[^|]|%*[^|]|%2047[^|]", causes), 1);
    for (char *at = causes; sscanf(at, "%*[^`]`%63[^`]`%n", cause, &length) == 1; at += length) {
        cr_expect_str_neq(telem_cause_advice(cause), telem_cause_advice("?"), "%s has no advice",
                          cause);
        cr_expect_str_eq(harm, harm_of(cause), "the harm of %s", cause);
    }
}

Test(incomplete, the_manual_lists_every_cause_of_the_producer_and_judges_as_the_reader_does)
{
    const char *page = support_run(SUPPORT_ARGV("cat", DOCS "/incomplete.md")).out;
    char quoted[64];

    expect_listed_causes_do(page, "lasts");
    expect_listed_causes_do(page, "window");
    expect_listed_causes_do(page, "none");
    for (unsigned slot = 0; strcmp(shm_error_name(slot), "unknown") != 0; slot++) {
        snprintf(quoted, sizeof(quoted), "`%s`", shm_error_name(slot));
        cr_expect(strstr(page, quoted), "%s is not in the manual", shm_error_name(slot));
    }
}
