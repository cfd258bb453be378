#include <telemetry/reader.h>

#include "cli/arguments.h"
#include "cli/message.h"
#include "cli/output.h"
#include "text/units.h"

static int collect(const struct arguments *arguments)
{
    struct text text = {0};
    uint64_t freed_bytes = 0;
    telem_error error;
    int removed = telem_collect_garbage(NULL, &freed_bytes, &error);
    bool written;

    (void)arguments;
    if (removed < 0)
        return fail("%s", error.message);
    text_format(&text, "removed %d %s, freeing %s\n", removed,
                PLURAL(removed, "segment", "segments"), units_bytes(freed_bytes).text);
    written = output_all(NULL, &text);
    text_free(&text);
    return written ? STATUS_OK : STATUS_ERROR;
}

const struct command command_gc = {
    .name = "gc",
    .summary = "remove the segments of ended processes",
    .usage = "",
    .description =
        "Removes the segments of processes that have exited or died, with their windows. "
        "In a job that still runs, it folds the older ended members into one sum, so that no "
        "figure "
        "changes. It spares running processes, and files that are not libtelemetry's.",
    .examples =
        (const struct command_example[]){
            {"telem gc", "Give back the shared memory that crashed programs hold."},
            {0},
        },
    .run = collect,
};
