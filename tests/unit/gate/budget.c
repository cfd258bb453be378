#include "model/rules/budget.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

static bool parse(struct budget *budget, const char *text, telem_error *error)
{
    return budget_parse(budget, &(struct text_file){"b.txt", (char *)text, strlen(text)}, error);
}

Test(budget, limits_are_exact_however_they_are_typed)
{
    static const struct {
        const char *line;
        long double limit;
    } cases[] = {
        {"x <= 64 MiB", 67108864},
        {"x<=64mib# tight", 67108864},
        {"\tx\t<=\t1.5\u00a0kB\t", 1500},
        {"x \u2264 1_000", 1000},
        {"x == 1e6", 1000000},
        {"x = 1.1E+6", 1100000},
        {"x <= 18446744073709551615", 18446744073709551615.0L},
        {"x >= -3", -3},
        {"mean(x) < 0.3ms", 300000},
        {"mean(x) < .5 S", 500000000},
        {"p99(x) < 7us", 7000},
        {"p99.9(x) < 7 \u00b5s", 7000},
        {"total(x) < 7\u03bcs", 7000},
        {"total(x) < 1.500 ms", 1500000},
        {"total(x) == 0", 0},
        {"wall_time() < 1.5 min", 90000000000},
        {"a / b >= 50 %", 0.5},
        {"total(x) / launches(y) <= 2 ms", 2000000},
    };

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct budget budget;
        telem_error error;

        cr_assert(parse(&budget, cases[i].line, &error), "%s: %s", cases[i].line, error.message);
        cr_expect(budget.rules[0].limit.value == cases[i].limit, "%s", cases[i].line);
        budget_release(&budget);
    }
}

Test(budget, figures_read_back_in_one_spelling)
{
    static const char *const cases[][2] = {
        {"Mean ( 'load weights' ) < 1s", "mean(\"load weights\")"},
        {"count(\u201cload weights\u201d) < 1", "count(\"load weights\")"},
        {"up { device = gpu0 , 'a b'=\"#1\", } < 1", "up{device=\"gpu0\",\"a b\"=\"#1\"}"},
        {"kernel_p99.9(ns::k{precision=f32}) < 1s", "kernel_p99.9(ns::k{precision=\"f32\"})"},
        {"\"a\\\"\\\\\\n\\xff\" < 1", "\"a\\\"\\\\\\x0a\\xff\""},
        {"count < 1", "count"},
        {"in in in < 1", "in in in"},
        {"count(sync) IN'load weights' < 1", "count(sync) in \"load weights\""},
        {"launches( ) in step/count(step) < 1", "launches() in step"},
        {"kernel_total(k{precision=f32,n=4}) < 1s", "kernel_total(k{n=\"4\",precision=\"f32\"})"},
        {"open() < 1s", "open()"},
        {"peak_memory() < 1 GiB", "peak_memory()"},
    };

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct budget budget;
        telem_error error;

        cr_assert(parse(&budget, cases[i][0], &error), "%s: %s", cases[i][0], error.message);

        struct text spelling = {0};

        figure_spell(&spelling, &budget.rules[0].terms[0]);
        cr_expect_str_eq(spelling.data, cases[i][1]);
        text_free(&spelling);
        budget_release(&budget);
    }
}

Test(budget, a_bad_line_is_refused_with_file_line_and_cause)
{
    static const char *const cases[][2] = {
        {"# note\n\nx <= 1\nx <= 1,500", "b.txt:4: '1,500' is ambiguous"},
        {"count(x) <= 1.500", "1.500 is ambiguous"},
        {"x <= 1 500", "not one number"},
        {"x <= 1.500.000", "not one number"},
        {"p99(x) < 2 mss", "unknown unit 'mss'; durations take ns, us, ms or s"},
        {"x <= 64 M", "unknown unit 'M'"},
        {"mean(x) < 5", "no unit"},
        {"count(x) < 5 ms", "the limit is a duration"},
        {"count(x) < 5 %", "a percentage suits only"},
        {"x < NaN", "expected a number"},
        {"x < 1e999", "too large"},
        {"x < 1 MiB or so", "unexpected 'or so'"},
        {"x <= # later", "expected a limit"},
        {"x =< 1", "expected <, <="},
        {"load weights < 1", "goes in quotes"},
        {"median(x) < 1s", "unknown function 'median'"},
        {"p101(x) < 1s", "unknown function"},
        {"\"x < 1", "closing quote"},
        {"\"x\\x00\" < 1", "after a backslash"},
        {"x{a=1,a=2} < 1", "given twice"},
        {"x{a=1 < 1", "expected ',' or '}'"},
        {"launches(k{precision=a,precision=b}) < 1", "given twice"},
        {"p99(x) in step < 1s", "kept by span"},
        {"x in < 1", "a span's name"},
        {"x in step > forward == 0", "'in' takes one span, and no path"},
        {"x in step > == 0", "expected a number"},
        {"count() < 1", "a metric's name"},
        {"a / b / c < 1", "divides only once"},
        {"# only a comment\n\n", "b.txt: holds no rule"},
        {"", "b.txt: holds no rule"},
    };

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct budget budget;
        telem_error error;

        cr_assert_not(parse(&budget, cases[i][0], &error), "%s", cases[i][0]);
        cr_expect(strstr(error.message, cases[i][1]), "%s: %s", cases[i][0], error.message);
    }
}
