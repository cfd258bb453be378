#include "cli/attach.h"
#include "cli/command.h"

static int reset(const struct arguments *arguments)
{
    const char *window = option_value(arguments, "window");
    telem_reader *reader = attach_ranked(arguments, arguments->operands[0], 0);
    int status = STATUS_OK;
    telem_error error;

    if (!reader)
        return STATUS_ERROR;
    if (telem_reader_reset(reader, window ? window : TELEM_DEFAULT_WINDOW, &error) != 0)
        status = fail("%s", error.message);
    telem_reader_close(reader);
    return status;
}

const struct command command_reset = {
    .name = "reset",
    .summary = "start a window afresh",
    .usage = "TARGET [--window NAME]",
    .description =
        "Discards a window's figures, so that its next snapshot counts from now. Gauges, "
        "other windows and dashboards are left alone. To see the figures as well, use "
        "'telem snapshot --reset'.",
    .options =
        (const struct command_option[]){
            {"window", 0, "NAME", "the window to reset; default: " TELEM_DEFAULT_WINDOW},
            {0},
        },
    .examples =
        (const struct command_example[]){
            {"telem reset trainer", "Leave the warm-up out of the next snapshot."},
            {"telem reset job:nightly --window mine", "Start a window that nobody else uses."},
            {0},
        },
    .min_operands = 1,
    .max_operands = 1,
    .takes_rank = true,
    .run = reset,
};
