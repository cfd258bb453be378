#include "cli/command.h"

const struct command_option *command_option_at(const struct command *command, size_t index)
{
    static const struct command_option rank = {"rank", 0, "N",
                                               "only the processes of TARGET that have rank N"};
    static const struct command_option stall_after = {
        "stall-after", 0, "DURATION",
        "the least time without progress that is a stall; default: 10s"};
    size_t own = 0;

    while (command->options && command->options[own].name)
        own++;
    if (index < own)
        return &command->options[index];

    const struct command_option *shared[2];
    size_t shared_count = 0;

    if (command->takes_rank)
        shared[shared_count++] = &rank;
    if (command->judges_stalls)
        shared[shared_count++] = &stall_after;
    return index - own < shared_count ? shared[index - own] : NULL;
}
