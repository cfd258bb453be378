#include "trace/trace.h"

#include <fcntl.h>

#include "cli/attach.h"
#include "cli/command.h"
#include "cli/interrupt.h"
#include "model/hosts.h"
#include "text/units.h"
#include "trace/destination.h"

enum { PIPE_BYTES = 1 << 20 };

static bool until_ended_or_interrupted(void *context, bool running)
{
    (void)context;
    return running && interrupt_sleep_until(0);
}

static bool has_renewed_copy(const telem_reader *reader)
{
    const telem_process *process;

    for (size_t i = 0; (process = telem_reader_process(reader, i)); i++) {
        if (process_has_trimmed_rings(process))
            return true;
    }
    return false;
}

static int export_to(struct output *output, telem_reader *reader,
                     const struct trace_options *options)
{
    const char *name = output->path ? output->path : "standard output";
    struct trace_totals totals;
    telem_error error;

    output->streamed = options->keep_following != NULL;

    FILE *file = output_stream(output);
    if (!file)
        return STATUS_ERROR;
    /* The exporter writes in large pieces, each of which would fill a pipe of the usual size. */
    (void)setvbuf(file, NULL, _IONBF, 0);
    (void)fcntl(output->fd, F_SETPIPE_SZ, PIPE_BYTES);

    int status = trace_write(reader, file, options, &totals, &error);
    if (status < 0)
        output_abandon(output);
    if (status < 0 && ferror(file))
        return fail("cannot write to %s: %s", name, strerror(-status));
    if (status < 0)
        return fail("%s", error.message);
    trace_remark_on_folded(&totals);
    if (totals.lost && has_renewed_copy(reader))
        remark("%s records are missing, since only a host's last copy has whole rings; before "
               "that, run 'telem trace' on the host",
               units_count(totals.lost).text);
    else if (totals.lost)
        remark("%s records left the rings before they were read; raise TELEM_RECORD_RING_BYTES or "
               "TELEM_LAUNCH_RING_BYTES%s",
               units_count(totals.lost).text, options->keep_following ? "" : ", or use --follow");
    return STATUS_OK;
}

static int run(const struct arguments *arguments)
{
    const char *path = option_value(arguments, "output");
    int format = trace_format_for(path);
    struct text remarks = {0};
    struct trace_options options = {.remarks = &remarks};
    struct output output;

    if (!option_choice(arguments, "format", &format) ||
        !option_duration(arguments, "last", &options.last_ns))
        return STATUS_ERROR;
    options.format = (enum trace_format)format;
    if (option_given(arguments, "follow")) {
        options.keep_following = until_ended_or_interrupted;
        interrupt_catch();
    }

    telem_reader *reader = attach_ranked(arguments, arguments->operands[0],
                                         options.keep_following ? TELEM_ATTACH_FOLLOW : 0);
    if (!reader)
        return STATUS_ERROR;

    int status = destination_open(&output, path, reader) ? export_to(&output, reader, &options)
                                                         : STATUS_ERROR;
    (void)fputs(text_string(&remarks), stderr);
    text_free(&remarks);
    telem_reader_close(reader);
    return output_close(&output) ? status : STATUS_ERROR;
}

const struct command command_trace = {
    .name = "trace",
    .summary = "export a timeline for Perfetto, speedscope or a script",
    .usage = "[TARGET] [OPTION]...",
    .description =
        "Writes the spans, launches and other records that the rings of TARGET still hold, and the "
        "spans that are open, as Chrome trace JSON or as JSON Lines. Loss is marked in the trace "
        "and remarked on. Windows play no part, and nothing is reset.\n"
        "With --follow it goes on, in constant memory, until the processes end or it is "
        "interrupted, and then completes the file.",
    .options =
        (const struct command_option[]){
            {"format", 0, "chrome|jsonl", "the format; chrome, unless FILE ends in .jsonl"},
            {"follow", 'f', NULL, "keep writing until the processes end"},
            {"last", 0, "DURATION", "only what ended in the last DURATION, such as 5s"},
            {"output", 'o', "FILE", "write to FILE instead of standard output"},
            {0},
        },
    .examples =
        (const struct command_example[]){
            {"telem trace trainer --last 5s -o trace.json",
             "Export the last five seconds, to open in Perfetto."},
            {"telem trace trainer --follow --format jsonl", "Stream every record as it comes."},
            {0},
        },
    .max_operands = 1,
    .takes_rank = true,
    .run = run,
};
