/* Snapshot JSON, and what can be done with a snapshot that came from it. */
#include <errno.h>
#include <locale.h>
#include <math.h>

#include "texts.h"

#define COUNTER(value) HEAD ",'counters':[{'name':'a','value':" value "}]}"
#define TIMER(buckets)                                                                             \
    HEAD ",'timers':[{'name':'t','count':100,'total_ns':1,'buckets':" buckets "}]}"

TestSuite(json, .init = support_setup, .fini = support_teardown, .timeout = 120);

Test(json, only_the_schema_is_required_and_what_is_unknown_is_null)
{
    expect_written(parse(HEAD ",'later':[{'x':1}]}"), HEAD
                   ",'processes':[],'folded_processes':0,"
                   "'window':{'name':null,'duration_ns':null},'counters':[],"
                   "'gauges':[],'timers':[],'kernels':[],'ops':[],'launches':[],'submissions':[],"
                   "'open_spans':[],'threads':[],"
                   "'dropped':{'launches':0,'samples':0,'submissions':0,'processes':0},'errors':[],"
                   "'incomplete':[],'benchmark':null,'iterations':null,'context':{}}");
    expect_written(parse(TIMER("null")), "'p50_ns':null,'p90_ns':null,'p99_ns':null,'buckets':[]");
    expect_written(parse(HEAD ",'gauges':[{'name':'g'}]}"), "'value':null");
    expect_written(parse(HEAD ",'kernels':[{'name':'k','count':2}]}"), "'count':2,'timed_count':0");
}

Test(json, numbers_are_exact)
{
    expect_written(parse(COUNTER("18446744073709551615")), "'value':18446744073709551615}");
    expect_written(parse(COUNTER("9007199254740993")), "'value':9007199254740993}");
    expect_written(parse(COUNTER("1e6")), "'value':1000000}");
    expect_written(parse(HEAD ",'gauges':[{'name':'g','value':3}]}"), "'value':3.0}");
    expect_written(parse(HEAD ",'gauges':[{'name':'g','value':0.30000000000000004}]}"),
                   "'value':0.30000000000000004}");
}

Test(json, events_come_out_as_they_went_in)
{
    static const char *const lists[] = {
        "'launches':[{'kernel':'k','precision':null,'time_ns':5,'duration_ns':null,'pid':1,'tid':2,"
        "'device':0,'stream':3,'shape':[{'key':'m','value':4}],'tuning':[{'key':'w','value':6}]}]",
        "'submissions':[{'labels':{'a':'b'},'time_ns':1,'pid':2,'tid':3,'ranges':[{'offset':4,'"
        "bytes':5}]}]",
        "'open_spans':[{'name':null,'pid':1,'tid':2,'depth':3,'elapsed_ns':4,'kind':'op','id':5,'"
        "start_ns':6,'parent':7,'path':['a','b'],'site':'a.py:1','detached':true,'async':true}]",
        "'threads':[{'name':'t','pid':1,'tid':2,'last_kernel':'k','last_kernel_age_ns':3,'last_"
        "record_ns':4}]",
        "'dropped':{'launches':1,'samples':2,'submissions':3,'processes':5},'errors':[{'cause':'no_"
        "space','count'"
        ":4}]"};
    char text[1024];

    for (size_t i = 0; i < sizeof(lists) / sizeof(*lists); i++) {
        snprintf(text, sizeof(text), HEAD ",%s}", lists[i]);
        expect_written(parse(text), lists[i]);
    }
}

Test(json, a_failure_and_rows_by_site_come_out_as_they_went_in)
{
#define FAILURE "'failure':{'exception':'E','path':['a'],'site':'a.py:1'},'failure_ns':5"
#define SITES                                                                                      \
    "'by_site':[{'site':'a.py:1','path':['a'],'value':1},{'site':'b.py:2','path':null,'value':2}," \
    "{'site':null,'path':null,'value':4}]"
    expect_written(parse(HEAD ",'processes':[{'id':'p','pid':1," FAILURE "}]}"), FAILURE);
    expect_written(parse(COUNTER("7," SITES)), SITES);
}

Test(json, a_decimal_comma_in_the_locale_changes_nothing)
{
    FILE *source = fopen(support_scratch("source"), "w");

    fputs(
        "LC_NUMERIC\ndecimal_point \"<U002C>\"\nthousands_sep \"\"\ngrouping -1\nEND LC_NUMERIC\n",
        source);
    fclose(source);
    support_run(
        SUPPORT_ARGV("localedef", "-c", "-i", support_scratch("source"), support_scratch("comma")));
    setenv("LOCPATH", support_scratch(""), 1);
    if (!setlocale(LC_NUMERIC, "comma")) {
        support_teardown();
        cr_skip_test("localedef cannot make a locale without the package locales");
    }
    /* With it set, glibc leaks in each newlocale(). */
    unsetenv("LOCPATH");
    cr_assert_str_eq(localeconv()->decimal_point, ",");
    expect_written(parse(HEAD ",'gauges':[{'name':'g','value':1.5}]}"), "'value':1.5}");
}

Test(json, bad_input_is_refused_with_its_place_and_cause)
{
    static const char *const cases[][2] = {
        {" \n", "empty"},
        {"[]", "must begin with"},
        {"{}", "lacks \"schema\""},
        {"{'schema':'telemetry.snapshot/2'}", "unknown schema"},
        {HEAD, "ends inside"},
        {HEAD ",}", "not JSON"},
        {HEAD "} x", "more text follows"},
        {HEAD ",'schema':'telemetry.snapshot/1'}", "same key twice"},
        {HEAD ",'x':[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", "nested"},
        {HEAD ",'x':'a\\u0000b'}", "NUL"},
        {HEAD ",'x':'\\ud800\\\\q'}", "\\ud800, which is half a character"},
        {HEAD ",'x':'a\nb'}", "a string is not closed"},
        {HEAD ",'x' 1}", "expected ':'"},
        {HEAD ",'x':1 'y':2}", "expected ',' or '}'"},
        {HEAD ",x:1}", "a key in double quotes"},
        {HEAD ",'x':[1,]}", "a value is missing"},
        {HEAD ",'counters':{}}", "'counters' must be an array"},
        {HEAD ",'counters':[3]}", "counters[0]: expected an object"},
        {HEAD ",'counters':[{'value':1}]}", "counters[0]: 'name' is required"},
        {HEAD ",'counters':[{'name':'a','value':1},{'name':'a','value':2}]}",
         "'a' is listed twice"},
        {HEAD ",'counters':[{'name':'a','value':1,'better':'up'}]}", "\"lower\" or \"higher\""},
        {HEAD ",'counters':[{'name':'a','value':1,'labels':{'k':1}}]}", "'k' must be a string"},
        {HEAD ",'gauges':[{'name':'g','value':1e999}]}", "finite"},
        {HEAD ",'timers':[{'name':'t','count':1}]}", "'total_ns' is required"},
        {HEAD ",'processes':[{'pid':4294967296}]}", "below 2^32"},
        {COUNTER("NaN"), "'NaN' is no value"},
        {COUNTER("-Infinity"), "'-Infinity' is no value"},
        {COUNTER("null"), "'value' is required"},
        {COUNTER("-1"), "not -1"},
        {COUNTER("1.5"), "whole number"},
        {COUNTER("'1'"), "whole number"},
        {COUNTER("18446744073709551616"), "does not fit"},
        {COUNTER("1,'by_span':[{'path':[1],'value':1}]"), "'path' must be a list of strings"},
        {COUNTER("2,'by_span':[{'path':[],'value':1},{'path':[],'value':1}]"), "same row twice"},
        {HEAD ",'incomplete':'no_space'}", "'incomplete' must be an array"},
        {HEAD ",'iterations':0}", "at least 1"},
        {HEAD ",'run':{'wall_ns':-1}}", "run: 'wall_ns' must be a number from 0 up"},
        {TIMER("[[1,2]]"), "bucket 0 is not"},
        {TIMER("[[4,7,1],[7,9,1]]"), "bucket 1 is out of order"}};

    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        const char *text = requote(cases[i][0]);
        telem_error error;

        cr_assert_null(telem_snapshot_from_json(text, strlen(text), NULL, &error), "%s", text);
        cr_assert(strstr(error.message, cases[i][1]), "%s gave: %s", text, error.message);
    }
}

Test(json, consumed_leads_from_one_snapshot_to_the_next_or_to_the_fault)
{
    const char *text = requote(HEAD "}\n" COUNTER("NaN"));
    size_t first;
    size_t fault;

    telem_snapshot_free(telem_snapshot_from_json(text, strlen(text), &first, NULL));
    cr_assert_eq(first, strlen(HEAD "}"));
    cr_assert_null(telem_snapshot_from_json(text + first, strlen(text + first), &fault, NULL));
    cr_assert_str_eq(text + first + fault, "NaN}]}");
}

Test(json, quoting_keeps_text_on_one_line_and_distinct)
{
    static const char *const cases[][2] = {
        {NULL, "null"},
        {"a\"\\\n<b>é", "\"a\\\"\\\\\\n<b>é\""},
        {"\x1b\x7f\xc2\x9b\xe2\x80\xa8", "\"\\u001b\\u007f\\u009b\\u2028\""},
        {"\xff\xc0\x80\xed\xa0\x80\xc3", "\"\\\\xff\\\\xc0\\\\x80\\\\xed\\\\xa0\\\\x80\\\\xc3\""},
        {"\\xff\\x41", "\"\\\\x5cxff\\\\x41\""}};
    char out[128];

    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        cr_assert_eq(telem_json_quote(out, sizeof(out), cases[i][0]), strlen(cases[i][1]));
        cr_assert_str_eq(out, cases[i][1]);
    }
    cr_assert_eq(telem_json_quote(out, 4, "abcdef"), 8);
    cr_assert_str_eq(out, "\"ab");
    cr_assert_eq(telem_json_quote(NULL, 0, "a"), 3);
}

Test(json, escapes_are_read_whatever_stands_around_them)
{
    expect_written(parse(HEAD ",'benchmark':'\\ud83d\\ude00\\\\ud800 \\u00e9 NaN'}"),
                   "'benchmark':'\U0001f600\\\\ud800 \u00e9 NaN'");
    expect_written(parse(HEAD ",'context':{'a':[1, {'b': true}],'c':null,'d':1.50}}"),
                   "'context':{'a':'[1,{\\'b\\':true}]','d':'1.50'}");
}

Test(json, a_snapshot_of_gauges_is_sorted_and_says_that_it_is_incomplete)
{
    const double levels[] = {2.5, 1};
    telem_error error;
    telem_snapshot *snapshot =
        telem_snapshot_from_gauges(SUPPORT_ARGV("b", "a"), levels, 2, "not_exact", &error);

    cr_assert_not_null(snapshot, "%s", error.message);
    cr_assert_str_eq(telem_snapshot_metric(snapshot, 0)->name, "a");
    cr_assert_eq(telem_snapshot_metric(snapshot, 1)->level, 2.5);
    expect_written(snapshot, "'incomplete':['not_exact']");
    cr_assert_null(telem_snapshot_from_gauges(SUPPORT_ARGV("a", "a"), levels, 2, NULL, &error));
    cr_assert_not_null(strstr(error.message, "'a' is listed twice"));
}

Test(json, a_percentile_is_the_middle_of_the_bucket_of_its_nearest_rank)
{
    telem_snapshot *snapshot = parse(TIMER("[[5,5,7],[672,703,92],[4096,4351,1]]"));
    const telem_metric *timer = telem_snapshot_metric(snapshot, 0);

    cr_assert_eq(telem_metric_percentile(timer, 0), 5);
    cr_assert_eq(telem_metric_percentile(timer, 7), 5);
    cr_assert_eq(telem_metric_percentile(timer, 7.1), 688);
    cr_assert_eq(telem_metric_percentile(timer, 99), 688);
    cr_assert_eq(telem_metric_percentile(timer, 100), 4224);
    cr_assert_eq(telem_metric_percentile(timer, 101), TELEM_UNKNOWN);
    cr_assert_eq(telem_metric_percentile(timer, NAN), TELEM_UNKNOWN);
    telem_snapshot_free(snapshot);
}

Test(json, a_hit_rate_needs_misses_with_the_same_labels)
{
    telem_snapshot *snapshot =
        parse(HEAD ",'counters':[{'name':'c_hits','value':3},{'name':'c_misses','value':1},"
                   "{'name':'c_hits','labels':{'k':'v'},'value':1},"
                   "{'name':'d_hits','value':0},{'name':'d_misses','value':0}]}");

    for (size_t i = 1; i < 5; i++)
        cr_assert(isnan(telem_snapshot_hit_rate(snapshot, telem_snapshot_metric(snapshot, i))));
    expect_written(snapshot, "'value':3,'hit_rate':0.75}");
}

Test(json, a_filter_keeps_what_any_glob_matches)
{
    telem_snapshot *snapshot =
        parse(HEAD ",'counters':[{'name':'up','value':1},{'name':'down','value':1}],"
                   "'launches':[{'kernel':'matmul'},{'kernel':'copy'}],'submissions':[{}],"
                   "'open_spans':[{'name':'step'},{}]}");
    const telem_summary *summary = telem_snapshot_summary(snapshot);

    telem_snapshot_filter(snapshot, SUPPORT_ARGV("u?", "mat*"), 2);
    cr_assert(summary->metric_count == 1 && summary->launch_count == 1);
    cr_assert_eq(summary->open_span_count + summary->submission_count, 0);
    cr_assert_str_eq(telem_snapshot_metric(snapshot, 0)->name, "up");
    expect_written(snapshot, "'launches':[{'kernel':'matmul'");
}

Test(json, sums_are_subtracted_only_within_one_window)
{
    telem_snapshot *earlier =
        parse(HEAD ",'processes':[{'id':'a','window_sequence':1}],"
                   "'timers':[{'name':'t','count':2,'total_ns':3,'buckets':[[1,1,1],[2,2,1]]}]}");
    telem_snapshot *later =
        parse(HEAD ",'processes':[{'id':'a','window_sequence':1}],"
                   "'timers':[{'name':'t','count':3,'total_ns':5,'buckets':[[1,1,1],[2,2,2]]}]}");
    telem_snapshot *reset = parse(HEAD ",'processes':[{'id':'a','window_sequence':2}]}");
    telem_error error;

    expect_written(telem_snapshot_diff(later, earlier, NULL),
                   "'count':1,'total_ns':2,'p50_ns':2,'p90_ns':2,'p99_ns':2,'buckets':[[2,2,1]]");
    cr_assert_null(telem_snapshot_diff(reset, earlier, &error));
    cr_assert_not_null(strstr(error.message, "no reset in between"));
    telem_snapshot_free(earlier);
    telem_snapshot_free(later);
    telem_snapshot_free(reset);
}

Test(json, the_examples_of_the_manual_parse)
{
    const char *page = support_run(SUPPORT_ARGV("cat", DOCS "/json.md")).out;
    int examples = 0;

    for (; (page = strstr(page, "```json")); examples++) {
        telem_error error;
        size_t consumed;

        page += strlen("```json");
        telem_snapshot *snapshot = telem_snapshot_from_json(page, strlen(page), &consumed, &error);
        cr_assert_not_null(snapshot, "%s", error.message);
        cr_assert_eq(telem_snapshot_summary(snapshot)->metric_count, 2);
        telem_snapshot_free(snapshot);
    }
    cr_assert_eq(examples, 2);
}

#define KERNEL(rest) HEAD ",'kernels':[{'name':'k','count':3,'total_ns':9," rest "}]}"

Test(json, rows_are_sorted_with_the_null_row_last_and_those_at_zero_left_out)
{
    expect_written(
        parse(KERNEL("'by_span':[{'path':null,'count':1},{'path':['a','b'],'count':1,'total_ns':4},"
                     "{'path':['z'],'count':0},{'path':[],'count':1,'total_ns':5}]")),
        "'buckets':[],'by_span':[{'path':[],'count':1,'timed_count':1,'total_ns':5},"
        "{'path':['a','b'],'count':1,'timed_count':1,'total_ns':4},"
        "{'path':null,'count':1,'timed_count':0,'total_ns':0}]}");
    expect_written(parse(KERNEL("'by_shape':[{'shape':[{'key':'n','value':10}],'count':1},"
                                "{'shape':[{'key':'n','value':9}],'count':2}]")),
                   "'by_shape':[{'shape':[{'key':'n','value':9}],'count':2,");
    expect_written(parse(COUNTER("0,'by_span':[]")), "'value':0,'by_span':[]}");
    expect_written(parse(COUNTER("0,'by_span':null")), "'value':0}");
}

Test(json, rows_of_sums_are_subtracted)
{
    telem_snapshot *earlier =
        parse(COUNTER("3,'by_span':[{'path':['a'],'value':1},{'path':['c'],'value':2}]"));
    telem_snapshot *plain = parse(COUNTER("3"));
    telem_snapshot *later = parse(COUNTER("10,'by_span':[{'path':['a'],'value':1},{'path':['b'],'"
                                          "value':4},{'path':['c'],'value':5}]"));

    expect_written(telem_snapshot_diff(later, earlier, NULL),
                   "'value':7,'by_span':[{'path':['b'],'value':4},{'path':['c'],'value':3}]}");
    expect_written(telem_snapshot_diff(later, plain, NULL), "'value':7}");
    telem_snapshot_free(earlier);
    telem_snapshot_free(plain);
    telem_snapshot_free(later);
}

Test(json, ops_are_listed_apart_and_kernels_by_their_labels)
{
    telem_snapshot *snapshot =
        parse(HEAD ",'ops':[{'name':'k','count':5}],'kernels':[{'name':'k','count':1},"
                   "{'name':'k','labels':{'provider':'b'},'count':2}]}");
    telem_metric key = {.kind = TELEM_KIND_KERNEL,
                        .name = "k",
                        .labels = &(telem_label){"provider", "b"},
                        .label_count = 1};

    cr_assert_null(telem_snapshot_metric(snapshot, 2));
    cr_assert_eq(telem_snapshot_op(snapshot, 0)->count, 5);
    cr_assert_null(telem_snapshot_op(snapshot, 1));
    cr_assert_eq(telem_snapshot_find_kernel(snapshot, "k", NULL)->count, 1);
    cr_assert_eq(telem_snapshot_lookup(snapshot, &key)->count, 2);
    expect_written(snapshot, "'ops':[{'name':'k','labels':{},'precision':null,'count':5,");
}

Test(json, a_description_adds_to_the_one_that_was_read)
{
    telem_snapshot *snapshot =
        parse(HEAD ",'benchmark':'a','iterations':2e2,'context':{'host':'h','cores':8}}");
    const telem_label context[] = {{"host", "other"}, {"branch", "main"}};

    cr_assert_eq(telem_snapshot_describe(snapshot, "b", 0, NULL, 0), -EINVAL);
    cr_assert_eq(telem_snapshot_describe(snapshot, NULL, TELEM_UNKNOWN, context, 2), 0);
    expect_written(
        snapshot,
        "'benchmark':'a','iterations':200,'context':{'branch':'main','cores':'8','host':'other'}}");

    setenv("TELEM_COMMIT", "4f1c", 1);
    snapshot = parse(HEAD "}");
    cr_assert_eq(telem_snapshot_describe(snapshot, "b", 7, NULL, 0), 0);
    cr_assert_eq(telem_snapshot_describe_host(snapshot), 0);
    cr_assert_str_eq(telem_snapshot_context(snapshot, 2)->key, "host");
    expect_written(snapshot, "'benchmark':'b','iterations':7,'context':{'commit':'4f1c','cpu':'");
}
