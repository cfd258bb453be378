#include "cli/attach.h"
#include "cli/command.h"
#include "cli/output.h"
#include "model/figures.h"
#include "prometheus/prometheus.h"
#include "snapshot/request.h"
#include "text/metric_columns.h"
#include "text/spread.h"

static bool check_combination(const struct arguments *arguments)
{
    static const char lifetime[] = "a scrape is one reading of each process's whole life";
    static const char sample[] = "only --json writes a sample";
    static const char one_format[] = "choose one format";
    static const struct {
        const char *first;
        const char *second;
        const char *reason;
    } conflicts[] = {
        {"reset", "filter", "the reset would discard what the filter hides"},
        {"json", "csv", one_format},
        {"prometheus", "json", one_format},
        {"prometheus", "csv", one_format},
        {"prometheus", "reset", lifetime},
        {"prometheus", "window", lifetime},
        {"prometheus", "every", lifetime},
        {"prometheus", "benchmark", sample},
        {"prometheus", "iterations", sample},
        {"prometheus", "context", sample},
        {"csv", "benchmark", sample},
        {"csv", "iterations", sample},
        {"csv", "context", sample},
    };

    for (size_t i = 0; i < sizeof(conflicts) / sizeof(conflicts[0]); i++) {
        if (option_given(arguments, conflicts[i].first) &&
            option_given(arguments, conflicts[i].second)) {
            fail_usage(arguments, "--%s cannot go with --%s: %s", conflicts[i].first,
                       conflicts[i].second, conflicts[i].reason);
            return false;
        }
    }
    if (option_given(arguments, "reset") && !arguments->operands[0]) {
        fail("--reset needs a TARGET, so that it never hits the wrong process; 'telem list' shows "
             "them");
        return false;
    }
    return true;
}

static bool read_request(const struct arguments *arguments, struct request *request)
{
    const char *window = option_value(arguments, "window");

    *request = (struct request){
        .window = window ? window : TELEM_DEFAULT_WINDOW,
        .reset = option_given(arguments, "reset"),
        .json = option_given(arguments, "json"),
        .csv = option_given(arguments, "csv"),
        .whole_names = option_given(arguments, "whole-names"),
        .benchmark = option_value(arguments, "benchmark"),
        .iterations = TELEM_UNKNOWN,
    };
    request->globs = option_values(arguments, "filter", &request->glob_count);
    request->context = option_values(arguments, "context", &request->context_count);
    request->is_sample =
        request->benchmark || request->context_count || option_given(arguments, "iterations");
    if (!check_combination(arguments) || !option_duration(arguments, "every", &request->every_ns) ||
        !option_choices(arguments, "by", &request->by) ||
        !option_integer(arguments, "iterations", 1, INT64_MAX, &request->iterations))
        return false;
    if ((request->by & BY_RANK) && !option_given(arguments, "prometheus"))
        return !fail_usage(
            arguments,
            "--by rank labels a scrape, so it needs --prometheus; --rank N shows one rank");
    if (by_is_chosen(request->by, TELEM_BY_SITE) && option_given(arguments, "prometheus"))
        return !fail_usage(arguments, "a scrape has no rows by site, since each edit would make "
                                      "new series; --json and --csv have them");
    if (request->benchmark && !*request->benchmark)
        return !fail_usage(arguments, "--benchmark needs a name that is not empty");
    for (size_t i = 0; i < request->context_count; i++)
        if (request->context[i][0] == '=' || !strchr(request->context[i], '='))
            return !fail("--context '%s': expected KEY=VALUE, as in commit=4f1c",
                         request->context[i]);
    return true;
}

static int print_scrape(const struct request *request, telem_reader *reader)
{
    struct text text = {0};
    telem_error error;

    if (prometheus_add_reader(&text, reader, request->globs, request->glob_count, request->by,
                              &error) != 0)
        return fail("%s", error.message);
    return output_print(&text);
}

static int snapshot(const struct arguments *arguments)
{
    const char *target = arguments->operands[0];
    bool scrape = option_given(arguments, "prometheus");
    struct request request;

    if (!read_request(arguments, &request))
        return STATUS_ERROR;

    unsigned flags = request.every_ns ? TELEM_ATTACH_FOLLOW : 0;
    if (scrape && !target)
        flags = TELEM_ATTACH_ALL | TELEM_ATTACH_EMPTY;

    telem_reader *reader = attach_ranked(arguments, target, flags);
    if (!reader)
        return STATUS_ERROR;

    int status = scrape ? print_scrape(&request, reader) : snapshot_serve(&request, reader);
    telem_reader_close(reader);
    return status;
}

const struct command command_snapshot = {
    .name = "snapshot",
    .summary = "show the figures since a window's last reset",
    .usage = "[TARGET] [OPTION]...",
    .description =
        "Shows counters, gauges, timers, kernels and ops since the window was last reset, how busy "
        "each device was, the last launches and submissions, and where each thread is. If a job "
        "has stalled, it first says who holds it up.\n"
        "With --reset the next window starts at exactly the values shown, so all windows add up to "
        "what the program recorded. If the output cannot be written, the window is not reset.",
    .options =
        (const struct command_option[]){
            {"reset", 0, NULL, "start the window afresh after printing it"},
            {"window", 0, "NAME", "the window to read; default: " TELEM_DEFAULT_WINDOW},
            {"filter", 0, "GLOB", "show only names that match; may be repeated; not with --reset"},
            {"every", 0, "DURATION",
             "repeat, as in 500ms or 2s, until interrupted or the target has ended"},
            {"by", 0, BY_CHOICES,
             "also show each metric's rows by span, shape or site, which JSON always has; rank "
             "adds "
             "that label to a scrape; may be repeated"},
            {WHOLE_NAMES_OPTION},
            {"json", 0, NULL, "print one line of snapshot JSON, which has every launch"},
            {"benchmark", 0, "NAME",
             "make it a sample of this benchmark, with host, cpu, command and commit as its "
             "context"},
            {"iterations", 0, "N", "say how many iterations the sample holds"},
            {"context", 0, "KEY=VALUE", "add to the sample's context; may be repeated"},
            {"csv", 0, NULL, "print a row for each metric"},
            {"prometheus", 0, NULL,
             "print what 'telem serve' gives at /metrics; with no TARGET, for every process"},
            {0},
        },
    .examples =
        (const struct command_example[]){
            {"telem snapshot trainer", "See what a program has done, or where it hangs."},
            {"telem snapshot trainer --reset --every 1s", "Show each second by itself."},
            {"telem snapshot trainer --reset --json >> samples.jsonl",
             "Add a sample to a file for 'telem compare'."},
            {"telem snapshot trainer --by span --filter download_bytes",
             "Find the span that reads back."},
            {"telem snapshot 4242 --filter '*_bytes' --csv", "Export the transfers."},
            {0},
        },
    .columns =
        (const struct columns *const[]){&device_columns, &metric_columns, &spread_columns, NULL},
    .max_operands = 1,
    .takes_rank = true,
    .judges_stalls = true,
    .run = snapshot,
};
