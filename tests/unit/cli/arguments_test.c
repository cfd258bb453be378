#include <criterion/criterion.h>
#include <criterion/redirect.h>

#include "cli/arguments.h"

static const struct command_option options[] = {
    {"output", 'o', "FILE", ""}, {"format", 0, "text|json", ""}, {"quiet", 0, NULL, ""}, {0}};

static struct command command = {.name = "try", .usage = "", .options = options, .max_operands = 2};
static struct arguments arguments;

static void tear_down(void)
{
    arguments_free(&arguments);
}

TestSuite(arguments, .init = cr_redirect_stderr, .fini = tear_down);

static bool parse(char **words)
{
    int count = 0;

    while (words[count])
        count++;
    return arguments_parse(&arguments, &command, count, words);
}

Test(arguments, options_and_operands_mix_and_repeat)
{
    char *words[] = {"try", "a", "-ox", "--output=y", "--format", "json", "--", "-b", NULL};
    size_t count;
    int format = 0;

    cr_assert(parse(words));
    cr_expect_str_eq(arguments.operands[0], "a");
    cr_expect_str_eq(arguments.operands[1], "-b");
    cr_expect_str_eq(option_values(&arguments, "output", &count)[0], "x");
    cr_expect_eq(count, 2);
    cr_expect_str_eq(option_value(&arguments, "output"), "y");
    cr_expect(option_choice(&arguments, "format", &format));
    cr_expect_eq(format, 1);
    cr_expect_not(option_given(&arguments, "quiet"));
}

Test(arguments, a_program_keeps_its_own_options)
{
    char *words[] = {"try", "--quiet", "app", "--help", "--", "-o", NULL};

    command.takes_program = true;
    command.max_operands = 0;
    cr_assert(parse(words));
    cr_expect_eq(arguments.program, &words[2]);
    cr_expect_not(arguments.wants_help);
}

Test(arguments, a_missing_value_is_named)
{
    char *words[] = {"try", "-o", NULL};

    cr_expect_not(parse(words));
    cr_expect_stderr_eq_str("telem: --output needs a value: FILE; see 'telem try --help'\n");
}

Test(arguments, a_negative_number_does_not_wrap)
{
    char *words[] = {"try", "-o", "-1", NULL};
    uint64_t number = 3;

    cr_assert(parse(words));
    cr_expect_not(option_integer(&arguments, "output", 0, UINT64_MAX, &number));
    cr_expect_eq(number, 3);
}

Test(arguments, rank_is_declared_and_the_usage_text_has_no_say)
{
    const struct command silent = {.usage = "[JOB]", .takes_rank = true};
    const struct command wordy = {.usage = "-- make TARGET"};

    cr_assert_str_eq(command_option_at(&silent, 0)->name, "rank");
    cr_assert_null(command_option_at(&wordy, 0));
}
