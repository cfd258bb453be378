#include <unistd.h>

#include "cli/attach.h"
#include "cli/command.h"
#include "cli/interrupt.h"
#include "job/renewal.h"
#include "trace/destination.h"

static int save_to(struct output *output, telem_reader *reader)
{
    if (isatty(output->fd))
        return fail("a saved copy is not text; give -o a file, or pipe it");
    return destination_save(output, reader) ? STATUS_OK : STATUS_ERROR;
}

/* A process in no job takes its figures along when it ends, which later copies must own to. */
static bool refresh(telem_reader *reader)
{
    struct text earlier_ids = {0};
    const telem_process *process;
    telem_error error;
    uint64_t gone = 0;

    for (size_t i = 0; (process = telem_reader_process(reader, i)); i++) {
        if (!process->job) {
            text_format(&earlier_ids, "%s ", process->id);
            gone++;
        }
    }

    bool refreshed = telem_reader_refresh(reader, &error) == 0;
    for (size_t i = 0; gone > 0 && (process = telem_reader_process(reader, i)); i++)
        gone -= strstr(text_string(&earlier_ids), process->id) != NULL;
    telem_reader_add_dropped_processes(reader, gone);
    text_free(&earlier_ids);
    return refreshed || refuse("%s", error.message);
}

/* Until the target ends or a signal comes. */
static bool keep_renewing(struct renewal *renewal, telem_reader *reader)
{
    for (bool goes_on = true; goes_on && telem_reader_is_running(reader);) {
        if (renewal_is_due(renewal))
            renewal_send(renewal, reader);
        goes_on = interrupt_sleep_until(renewal_next_step_ns(renewal));
        if (!refresh(reader))
            return false;
    }
    return true;
}

static int save_to_folder(const struct arguments *arguments, const char *folder)
{
    struct renewal renewal = {.folder = folder, .every_ns = RENEWAL_DEFAULT_NS};
    bool renews = option_given(arguments, "every");

    if (!option_duration(arguments, "every", &renewal.every_ns) || !renewal_begin(&renewal))
        return STATUS_ERROR;
    if (renews)
        interrupt_catch();

    telem_reader *reader =
        attach_ranked(arguments, arguments->operands[0], renews ? TELEM_ATTACH_FOLLOW : 0);
    bool saved = reader && (!renews || keep_renewing(&renewal, reader)) &&
                 renewal_send_last(&renewal, reader);
    telem_reader_close(reader);
    renewal_end(&renewal);
    return saved ? STATUS_OK : STATUS_ERROR;
}

static int run(const struct arguments *arguments)
{
    const char *path = option_value(arguments, "output");
    struct output output;

    if (!path)
        return fail_usage(arguments, "save needs a file to write: add -o FILE");
    if (renewal_is_folder(path))
        return save_to_folder(arguments, path);
    if (option_given(arguments, "every"))
        return fail_usage(arguments, "--every renews a copy in a folder: write -o DIR/");

    telem_reader *reader = attach_ranked(arguments, arguments->operands[0], 0);
    if (!reader)
        return STATUS_ERROR;

    int status = destination_open(&output, path, reader) ? save_to(&output, reader) : STATUS_ERROR;
    telem_reader_close(reader);
    return output_close(&output) ? status : STATUS_ERROR;
}

const struct command command_save = {
    .name = "save",
    .summary = "write a copy that other commands take as a target",
    .usage = "[TARGET] -o FILE|DIR/ [--every DURATION]",
    .description =
        "Writes a compact copy of the segments of TARGET: figures, records and open spans. The "
        "producer may be running, and is not held up. Every reading command takes FILE as its "
        "TARGET, also on another machine.\n"
        "The copy holds the processes' whole lives; windows are not saved.",
    .options =
        (const struct command_option[]){
            {"output", 'o', "FILE",
             "the file to write; - is standard output, and DIR/ a new file in that folder"},
            {"every", 0, "DURATION",
             "renew the copy in DIR/ so often, until TARGET ends or a signal comes"},
            {0},
        },
    .examples =
        (const struct command_example[]){
            {"telem save trainer -o hang.telem", "Keep the state of a hung program."},
            {"telem save job:train -o /shared/run42/ --every 5s",
             "Add this host to the folder of a job that already runs."},
            {0},
        },
    .max_operands = 1,
    .takes_rank = true,
    .run = run,
};
