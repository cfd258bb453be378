#include <unistd.h>

#include "cli/attach.h"
#include "cli/command.h"
#include "cli/output.h"
#include "snapshot/snapshot.h"
#include "text/metric_columns.h"

static int list(const struct arguments *arguments)
{
    const char *target = arguments->operands[0];
    telem_reader *reader =
        attach_target(target, target ? 0 : TELEM_ATTACH_ALL | TELEM_ATTACH_EMPTY);
    struct style style = style_of(STDOUT_FILENO);
    struct text text = {0};

    if (!reader)
        return STATUS_ERROR;
    style.whole_names = option_given(arguments, "whole-names");
    if (option_given(arguments, "json"))
        processes_json(&text, reader);
    else
        processes_text(&text, reader, &style);
    if (!text.length)
        remark("no process has a segment; start a program that records, with the same TELEM_DIR");
    telem_reader_close(reader);
    return output_print(&text);
}

const struct command command_list = {
    .name = "list",
    .summary = "show the segments and the state of their processes",
    .usage = "[TARGET] [OPTION]...",
    .description = "Shows every segment, or those of TARGET, oldest first; those that have a rank "
                   "follow, by job and rank.",
    .options =
        (const struct command_option[]){
            {"json", 0, NULL, "print one line of JSON, which has the segments' paths too"},
            {WHOLE_NAMES_OPTION},
            {0},
        },
    .examples =
        (const struct command_example[]){
            {"telem list", "See what there is to read."},
            {"telem list /shared/run42/", "See the ranks and hosts in a folder of copies."},
            {"TELEM_DIR=/run/telemetry telem list --json", "The same in another directory."},
            {0},
        },
    .columns = (const struct columns *const[]){&process_columns, NULL},
    .max_operands = 1,
    .run = list,
};
