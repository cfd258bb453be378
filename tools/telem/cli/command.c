#include "cli/command.h"

#include <string.h>

static const struct command *const commands[] = {
    &command_list,  &command_snapshot, &command_reset,   &command_run,   &command_gc,
    &command_env,   &command_trace,    &command_report,  &command_save,  &command_top,
    &command_serve, &command_bench,    &command_compare, &command_check,
};

const struct command *command_at(size_t index)
{
    return index < sizeof(commands) / sizeof(commands[0]) ? commands[index] : NULL;
}

const struct command *command_find(const char *name)
{
    for (size_t i = 0; command_at(i); i++)
        if (strcmp(command_at(i)->name, name) == 0)
            return command_at(i);
    return NULL;
}
