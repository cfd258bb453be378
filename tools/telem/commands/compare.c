#include "cli/attach.h"
#include "cli/message.h"
#include "cli/output.h"
#include "commands/gate.h"
#include "commands/gate_source.h"

#include <unistd.h>

enum { EXPORT_GO, EXPORT_BENCHER };

static int export_samples(struct suite *suite, const struct selection *selection, int format)
{
    if (!check_names_differ(suite))
        return STATUS_ERROR;

    struct series_list list = series_collect(suite, NULL, selection);
    bool empty = list.chosen.count == 0;
    struct text out = {0};

    if (!empty)
        (format == EXPORT_GO ? print_series_go : print_series_bencher)(&out, &list.chosen);
    series_release(&list);
    remark_if_incomplete(suite);
    return empty ? fail("nothing to export: the samples hold no counter, timer or kernel, or "
                        "--filter, --ignore and --counts-only leave none")
                 : output_print(&out);
}

static bool load_side(struct suite *suite, const char *source)
{
    char target[PATH_MAX];
    enum source kind = source_classify(source, target);

    if (kind == SOURCE_COPIES)
        return source_sample(suite, attach_target(target, 0), NULL, NULL);
    return kind == SOURCE_OTHER && load_samples(suite, source, -1);
}

static int run(const struct arguments *arguments)
{
    bool exporting = option_given(arguments, "export");
    struct comparison_request request;
    struct suite base = {0};
    struct suite next = {0};
    int export_format = EXPORT_GO;
    int status = STATUS_ERROR;

    if (!read_comparison_options(arguments, &request) ||
        !option_choice(arguments, "export", &export_format))
        return STATUS_ERROR;
    if (exporting && (arguments->operand_count != 1 || option_given(arguments, "format") ||
                      option_given(arguments, "judge") || option_given(arguments, "totals")))
        return fail_usage(
            arguments, "--export takes one file of samples, and no --format, --judge or --totals");
    if (!exporting && arguments->operand_count != 2)
        return fail_usage(arguments, "comparing takes two files of samples, BASE and NEW");

    if (load_side(&base, arguments->operands[0])) {
        if (exporting)
            status = export_samples(&base, &request.options.selection, export_format);
        else if (load_side(&next, arguments->operands[1]))
            status = compare_and_report(&base, &next, &request, STDOUT_FILENO);
    }
    suite_release(&base);
    suite_release(&next);
    return status;
}

const struct command command_compare = {
    .name = "compare",
    .summary = "judge two files of samples: counts exactly, times statistically",
    .usage = "BASE NEW [OPTION]...",
    .description =
        "Compares counters, the count and mean of every timer and kernel, and the wall time, CPU "
        "time and peak memory that bench adds, for each benchmark apart and by the iteration. A "
        "p99 or gauge that got worse is shown. Each file holds snapshots, or the JSON results of "
        "Google Benchmark, pytest-benchmark or hyperfine; - is standard input. A saved copy, or a "
        "folder of them, is one sample.\n"
        "A count that is constant on each side is compared exactly. Every other figure regresses "
        "if a one-sided Mann-Whitney test says so, at 0.05 for all of them together, and its "
        "median changes by the threshold; or if rare, far worse samples raise its mean by as much. "
        "A metric that vanishes, or appears above 0, fails.\n"
        "Exits with 0 for a pass, 1 for a regression, and 2 if the samples cannot decide. If "
        "nothing failed but the noise could hide twice the threshold, the status is 0 and the "
        "report says COULD NOT TELL.",
    .options =
        (const struct command_option[]){
            COMPARISON_OPTIONS,
            {"export", 0, "go|bencher", "compare nothing, and write one file in this format"},
            {0},
        },
    .examples =
        (const struct command_example[]){
            {"telem compare main.jsonl branch.jsonl", "Judge a branch against its base."},
            {"telem compare main.json branch.json --counts-only",
             "Judge one run a side, on any two machines."},
            {"telem compare f16.jsonl q4.jsonl --totals",
             "Judge two builds with different kernels."},
            {"telem compare --export go main.jsonl > main.txt", "Hand samples to benchstat."},
            {0},
        },
    .columns = (const struct columns *const[]){&comparison_columns, NULL},
    .min_operands = 1,
    .max_operands = 2,
    .run = run,
};
