#include <unistd.h>

#include "cli/attach.h"
#include "cli/command.h"
#include "cli/output.h"
#include "report/print.h"
#include "text/spread.h"

static int run(const struct arguments *arguments)
{
    bool as_json = option_given(arguments, "json");
    uint64_t top = as_json ? UINT32_MAX : REPORT_DEFAULT_TOP;
    struct style style = style_of(STDOUT_FILENO);
    struct text out = {0};
    struct report report;
    telem_error error;

    style.whole_names = option_given(arguments, "whole-names");
    if (!option_integer(arguments, "top", 1, UINT32_MAX, &top))
        return STATUS_ERROR;

    telem_reader *reader = attach_ranked(arguments, arguments->operands[0], 0);
    if (!reader)
        return STATUS_ERROR;

    int status = report_make_window(&report, reader, option_value(arguments, "window"), &error);
    if (status == 0 && as_json)
        report_print_json(&out, &report, top);
    else if (status == 0)
        report_print_text(&out, &report, top, &style);
    report_free(&report);
    telem_reader_close(reader);
    return status < 0 ? fail("%s", error.message) : output_print(&out);
}

const struct command command_report = {
    .name = "report",
    .summary = "show where time and memory went",
    .usage = "[TARGET] [OPTION]...",
    .description =
        "Shows how busy each device was; the tree of spans with their total and self time, "
        "launches, device time and bytes; ops and kernels by shape; peak memory and what was live "
        "at the peak; and frees without an alloc. If a job has stalled, it first says who holds "
        "it up.\n"
        "Most of it comes from exact totals, however long the program has run. What needs records "
        "comes from the rings, says so, and is marked as partial if they have lost some.",
    .options =
        (const struct command_option[]){
            {"json", 0, NULL, "print one line of JSON"},
            {"top", 0, "N",
             "list N ops, kernels and storages (default 10, or all with --json); an N above 30 "
             "also lists that many children of a span"},
            {"window", 0, "NAME", "cover this window, and not the processes' whole lives"},
            {WHOLE_NAMES_OPTION},
            {0},
        },
    .examples =
        (const struct command_example[]){
            {"telem report trainer", "Report on a running program."},
            {"telem report run.telem --json", "Report on a saved copy, for a script."},
            {0},
        },
    .columns = (const struct columns *const[]){&device_columns, &span_columns, &shape_columns,
                                               &memory_columns, &busy_columns, &open_site_columns,
                                               &spread_columns, NULL},
    .max_operands = 1,
    .takes_rank = true,
    .judges_stalls = true,
    .run = run,
};
