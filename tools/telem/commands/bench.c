#include <inttypes.h>
#include <malloc.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/interrupt.h"
#include "cli/message.h"
#include "commands/bench_side.h"
#include "gate/sequential.h"

#define SEPARATOR "--vs"
#define DEFAULT_MAX_NS (600 * NS_PER_SECOND)
#define LOG_EVERY_NS (10 * NS_PER_SECOND)

enum { DEFAULT_RUNS = 10, MOST_RUNS = 1000000 };

struct bench {
    struct bench_side sides[2];
    size_t side_count;
    struct bench_setup setup;
    struct comparison_request request;
    uint64_t runs;
    uint64_t warmups;
    bool until_decided;
    uint64_t max_ns;
    uint64_t start_ns;
    unsigned short seed[3];
    int report_fd;
};

static int split_commands(struct bench *bench, const struct arguments *arguments)
{
    size_t path_count;
    const char *const *paths = option_values(arguments, "output", &path_count);

    bench->sides[bench->side_count++].program = arguments->program;
    for (char **word = arguments->program; word && *word; word++) {
        if (strcmp(*word, SEPARATOR) != 0)
            continue;
        if (bench->side_count == 2)
            return fail_usage(arguments, "more than two commands; give " SEPARATOR " once");
        *word = NULL;
        bench->sides[bench->side_count++].program = word + 1;
    }
    for (size_t i = 0; i < bench->side_count; i++)
        if (!bench->sides[i].program || !bench->sides[i].program[0])
            return fail_usage(arguments, "no command to run after %s", i ? SEPARATOR : "--");
    if (path_count && path_count != bench->side_count)
        return fail_usage(arguments, "give one -o for each command, as in: telem bench -o "
                                     "base.jsonl -o new.jsonl -- ./old " SEPARATOR " ./new");
    for (size_t i = 0; i < path_count; i++) {
        bench->sides[i].path = paths[i];
        if (strcmp(paths[i], "-") == 0)
            bench->report_fd = STDERR_FILENO;
    }
    return STATUS_OK;
}

static bool run_once(struct bench *bench, struct bench_side *side, uint64_t round)
{
    bool warming = round < bench->warmups;
    struct text place = {0};

    if (warming)
        text_format(&place, "warm-up %" PRIu64 " of %" PRIu64, round + 1, bench->warmups);
    else if (bench->until_decided)
        text_format(&place, "run %" PRIu64, round - bench->warmups + 1);
    else
        text_format(&place, "run %" PRIu64 " of %" PRIu64, round - bench->warmups + 1, bench->runs);

    bool done = bench_side_run(side, &bench->setup, place.data, !warming);

    text_free(&place);
    return done;
}

/* The commands take turns, so that a machine that drifts slows both alike. */
static bool run_in_turns(struct bench *bench, uint64_t rounds)
{
    uint64_t total = rounds * bench->side_count;
    struct text bar = {0};
    bool going = true;

    for (uint64_t done = 0; going && done < total; done++) {
        uint64_t round = done / bench->side_count;
        struct bench_side *side = &bench->sides[done % bench->side_count];

        text_clear(&bar);
        print_progress_bar(&bar, round < bench->warmups ? "warming up" : "measuring", done, total,
                           done ? (clock_now_ns() - bench->start_ns) / done * (total - done)
                                : TELEM_UNKNOWN);
        print_progress(bar.data);
        going = run_once(bench, side, round) && bench_side_commit(side);
    }
    text_free(&bar);
    return going;
}

/* Says in `open` what is still open, and empties it if more pairs would not help. */
static bool look(struct bench *bench, struct text *open)
{
    struct suite base = {0};
    struct suite next = {0};
    bool read =
        bench_side_load(&bench->sides[0], &base) && bench_side_load(&bench->sides[1], &next);

    text_clear(open);
    if (read) {
        struct comparison comparison = comparison_make(&base, &next, &bench->request.options);

        if (comparison_wants_more(&comparison))
            print_open_figures(open, &comparison);
        comparison_release(&comparison);
    }
    suite_release(&base);
    suite_release(&next);
    malloc_trim(0); /* or the commands' peak memory would start at what the samples took */
    return read;
}

/* The second of two runs has it easier, so their order is drawn. */
static bool run_pair(struct bench *bench, const char *progress)
{
    size_t *pairs = &bench->request.options.pairs;
    size_t first = erand48(bench->seed) < 0.5 ? 1 : 0;

    for (size_t turn = 0; turn < 2; turn++) {
        print_progress(progress);
        if (!run_once(bench, &bench->sides[(first + turn) % 2], bench->warmups + *pairs))
            return false;
    }
    ++*pairs;
    return bench_side_commit(&bench->sides[0]) && bench_side_commit(&bench->sides[1]);
}

static bool run_until_decided(struct bench *bench)
{
    const size_t *pairs = &bench->request.options.pairs;
    struct text open = {0};
    struct text progress = {0};
    uint64_t next_log_ns = 0;
    bool going = true;

    text_add(&open, "all open");
    for (size_t next_look = 1; going && open.length && *pairs < bench->runs;) {
        uint64_t spent_ns = clock_now_ns() - bench->start_ns;

        if (*pairs && spent_ns >= bench->max_ns)
            break;
        text_clear(&progress);
        text_format(&progress, "pair %zu, %s of %s; %s", *pairs + 1, units_age(spent_ns).text,
                    units_duration(bench->max_ns).text, open.data);
        if (*pairs && spent_ns >= next_log_ns && !progress_is_live()) {
            remark("%s", progress.data);
            next_log_ns = spent_ns + LOG_EVERY_NS;
        }
        going = run_pair(bench, progress.data);
        if (going && *pairs == next_look) {
            going = look(bench, &open);
            next_look = sequential_next_look(*pairs);
        }
    }
    text_free(&open);
    text_free(&progress);
    return going;
}

static int summarise(const struct bench *bench, struct suite *suite)
{
    if (!check_names_differ(suite))
        return STATUS_ERROR;

    struct series_list list = series_collect(suite, NULL, &bench->request.options.selection);
    struct style style = style_of(bench->report_fd);
    struct text report = {0};

    print_series_summary(&report, &list.chosen, &style);
    series_release(&list);
    text_format(&report, "\n%" PRIu64 " %s", bench->runs, PLURAL(bench->runs, "run", "runs"));
    if (bench->sides[0].output.path)
        style_add(&report, &style, COLOUR_NONE, ", in %s", bench->sides[0].path);
    text_add_char(&report, '\n');
    return emit_report(bench->report_fd, &report,
                       remark_if_incomplete(suite) ? OUTCOME_UNDECIDED : OUTCOME_PASS);
}

static int report(const struct bench *bench)
{
    struct suite base = {0};
    struct suite next = {0};
    int status = STATUS_ERROR;

    if (bench_side_load(&bench->sides[0], &base)) {
        if (bench->side_count == 1)
            status = summarise(bench, &base);
        else if (bench_side_load(&bench->sides[1], &next))
            status = compare_and_report(&base, &next, &bench->request, bench->report_fd);
    }
    suite_release(&base);
    suite_release(&next);
    return status;
}

static bool take_samples(struct bench *bench)
{
    if (!bench->until_decided)
        return run_in_turns(bench, bench->warmups + bench->runs);
    return run_in_turns(bench, bench->warmups) && run_until_decided(bench);
}

static int sample_and_report(struct bench *bench)
{
    interrupt_catch();
    bench->start_ns = clock_now_ns();
    memcpy(bench->seed, &bench->start_ns, sizeof bench->seed);
    if (take_samples(bench))
        return report(bench);
    /* What an interrupted search has found is worth seeing, but is no verdict. */
    if (bench->setup.interrupted && bench->request.options.pairs)
        report(bench);
    for (size_t i = 0; i < bench->side_count; i++)
        bench_side_say_what_is_kept(&bench->sides[i]);
    return STATUS_ERROR;
}

static int check_options(const struct bench *bench, const struct arguments *arguments)
{
    if (bench->side_count == 1 && (bench->request.format != VERDICT_TEXT || bench->until_decided))
        return fail_usage(arguments, "%s applies to a comparison; add " SEPARATOR " COMMAND",
                          bench->until_decided ? "--until-decided" : "--format");
    if (bench->side_count == 1 && option_given(arguments, "totals"))
        return fail_usage(arguments, "--totals applies to a comparison; add " SEPARATOR " COMMAND");
    if (!bench->until_decided && option_given(arguments, "max-time"))
        return fail_usage(arguments, "--max-time applies to --until-decided; add that, or use -n");
    if (bench->setup.benchmark && !*bench->setup.benchmark)
        return fail_usage(arguments, "--benchmark is empty; give a name");
    return STATUS_OK;
}

static int run(const struct arguments *arguments)
{
    bool until_decided = option_given(arguments, "until-decided");
    struct bench bench = {.setup.benchmark = option_value(arguments, "benchmark"),
                          .runs = until_decided ? MOST_RUNS : DEFAULT_RUNS,
                          .until_decided = until_decided,
                          .max_ns = DEFAULT_MAX_NS,
                          .report_fd = STDOUT_FILENO};

    if (!option_integer(arguments, "runs", 1, MOST_RUNS, &bench.runs) ||
        !option_integer(arguments, "warmup", 0, MOST_RUNS, &bench.warmups) ||
        !option_duration(arguments, "max-time", &bench.max_ns) ||
        !read_comparison_options(arguments, &bench.request) ||
        split_commands(&bench, arguments) != STATUS_OK ||
        check_options(&bench, arguments) != STATUS_OK ||
        !adapters_choose(&bench.setup.adapters, option_value(arguments, "adapters")))
        return STATUS_ERROR;

    int status = bench_sides_open(bench.sides, bench.side_count, &bench.setup)
                     ? sample_and_report(&bench)
                     : STATUS_ERROR;

    adapters_free(&bench.setup.adapters);
    return bench_sides_close(bench.sides, bench.side_count, &bench.setup) ? status : STATUS_ERROR;
}

const struct command command_bench = {
    .name = "bench",
    .summary = "run a command many times, or two in turns, and collect samples",
    .usage = "[OPTION]... -- COMMAND [ARGUMENT]... [" SEPARATOR " COMMAND [ARGUMENT]...]",
    .description =
        "Writes one line of snapshot JSON for each run, with its wall time, CPU time and peak "
        "memory, and prints a summary. If the command appends samples of its own to the file "
        "$TELEM_SAMPLES, as a suite of benchmarks does, those are taken instead. The command reads "
        "/dev/null, and its stdout is discarded. If it fails or is interrupted, bench stops with "
        "status 2 and the samples so far are kept.\n"
        "Given a second command after " SEPARATOR ", bench runs the two in turns and judges the "
        "second against the first, with the options and exit status of compare.\n"
        "With --until-decided it runs pairs in random order until a figure has regressed (status "
        "1), or a change by the threshold is ruled out for every median and mean (0), or time is "
        "up (2).",
    .options =
        (const struct command_option[]){
            {"runs", 'n', "N", "runs of each command; default: 10, or no limit until decided"},
            {"warmup", 0, "K", "runs before those, which are not kept; default: 0"},
            {"until-decided", 0, NULL, "sample two commands until every time is decided"},
            {"max-time", 0, "DURATION", "start no further pair after this; default: 10min"},
            {"output", 'o', "FILE", "where the samples go; once for each command"},
            {"benchmark", 0, "NAME", "name the samples, so that several can share a file"},
            ADAPTERS_OPTION,
            COMPARISON_OPTIONS,
            {0},
        },
    .examples =
        (const struct command_example[]){
            {"telem bench -n 20 --warmup 2 -o main.jsonl -- ./app", "Collect 20 samples."},
            {"telem bench -o old.jsonl -o new.jsonl -- ./old " SEPARATOR " ./new",
             "Compare two builds, and keep their samples."},
            {"telem bench --until-decided --max-time 5min -- ./old " SEPARATOR " ./new",
             "Compare them on a noisy machine."},
            {0},
        },
    .takes_program = true,
    .run = run,
};
