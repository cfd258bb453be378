/* telem: finds the command, parses its arguments and runs it. */
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <unistd.h>

#include <telemetry/types.h>

#include "cli/arguments.h"
#include "cli/help.h"
#include "cli/message.h"
#include "cli/output.h"
#include "model/usual.h"

static void do_nothing(int signal_number)
{
    (void)signal_number;
}

/* Makes a failed write an error to report. A handler, unlike SIG_IGN, does not reach children. */
static void survive(int signal_number)
{
    struct sigaction action = {.sa_handler = do_nothing, .sa_flags = SA_RESTART};
    struct sigaction inherited;

    if (sigaction(signal_number, NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
        sigaction(signal_number, &action, NULL);
}

/*
 * Else the first file opened would take a closed stream's number, and be written to in its place.
 */
static void occupy_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static int print_help(const struct command *command)
{
    struct text text = {0};

    if (command) {
        text_format(&text, "Usage: telem %s%s%s\n", command->name, *command->usage ? " " : "",
                    command->usage);
        help_command(&text, &terminal_markup, command);
    } else {
        text_add(&text, "Usage: telem COMMAND [ARGUMENT]...\n       telem --help | --version\n");
        help_overview(&text, &terminal_markup);
    }
    return output_print(&text);
}

static int print_version(void)
{
    struct text text = {0};

    text_format(&text, "telem %d.%d.%d\n", TELEM_VERSION_MAJOR, TELEM_VERSION_MINOR,
                TELEM_VERSION_PATCH);
    return output_print(&text);
}

static int refuse_command(const char *name)
{
    struct text names = {0};

    for (size_t i = 0; command_at(i); i++)
        text_format(&names, "%s%s", i ? ", " : "", command_at(i)->name);
    fail("unknown command '%s'; the commands are %s", name, text_string(&names));
    text_free(&names);
    return STATUS_ERROR;
}

static bool read_stall_after(const struct arguments *arguments)
{
    uint64_t ns = stall_after_ns();

    if (!option_duration(arguments, "stall-after", &ns))
        return false;
    stall_after_set(ns);
    return true;
}

static int run_command(const struct command *command, int argc, char **argv)
{
    struct arguments arguments;
    int status;

    if (!arguments_parse(&arguments, command, argc, argv))
        status = command->usage_status ? command->usage_status : STATUS_ERROR;
    else if (arguments.wants_help)
        status = print_help(command);
    else if (command->judges_stalls && !read_stall_after(&arguments))
        status = STATUS_ERROR;
    else
        status = command->run(&arguments);
    arguments_free(&arguments);
    return status;
}

int main(int argc, char **argv)
{
    const struct command *command;
    bool wants_help;

    /* Characters only: numbers are written the same way everywhere. */
    (void)setlocale(LC_CTYPE, "");
    occupy_closed_streams();
    survive(SIGPIPE);
    survive(SIGXFSZ);

    if (argc < 2)
        return fail("no command given; 'telem --help' lists them");
    if (strcmp(argv[1], "--version") == 0)
        return print_version();
    wants_help = !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help");
    if (wants_help && argc == 2)
        return print_help(NULL);

    command = command_find(argv[wants_help ? 2 : 1]);
    if (!command)
        return refuse_command(argv[wants_help ? 2 : 1]);
    return wants_help ? print_help(command) : run_command(command, argc - 1, argv + 1);
}
