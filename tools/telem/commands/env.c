#include "cli/arguments.h"
#include "cli/message.h"
#include "cli/output.h"
#include "job/adapters.h"
#include "text/escape.h"

static int print_environment(const struct arguments *arguments)
{
    struct adapters adapters;
    struct text text = {0};
    int status = STATUS_OK;

    if (!adapters_choose(&adapters, option_value(arguments, "adapters")))
        return STATUS_ERROR;
    for (size_t i = 0; i < ADAPTER_SETTING_COUNT; i++) {
        const char *setting = adapters.settings[i];
        size_t value;

        if (!setting)
            continue;
        value = strcspn(setting, "=") + 1;
        text_add_bytes(&text, setting, value);
        escape_shell(&text, setting + value);
        text_add_char(&text, '\n');
    }
    if (!output_all(NULL, &text))
        status = STATUS_ERROR;
    text_free(&text);
    adapters_free(&adapters);
    return status;
}

const struct command command_env = {
    .name = "env",
    .summary = "print the variables that load the adapters",
    .usage = "[--adapters LIST]",
    .description = "Prints the variables with which 'telem run' loads the adapters, and by which "
                   "the Rust crate finds the library, for programs that something else starts. "
                   "Each line is VARIABLE=value, quoted for a shell if need be. Layers that are "
                   "already set are kept. Set TELEM_JOB as well, and the processes can be read as "
                   "one, also after they have ended.",
    .options = (const struct command_option[]){ADAPTERS_OPTION, {0}},
    .examples =
        (const struct command_example[]){
            {"mpirun -n 4 env $(telem env) TELEM_JOB=solve ./app",
             "Record four ranks; read them with 'telem snapshot solve'."},
            {"telem env --adapters cuda > app.env", "Write an EnvironmentFile for systemd."},
            {"set -a; eval \"$(telem env)\"; set +a", "Record all that this shell starts."},
            {0},
        },
    .run = print_environment,
};
