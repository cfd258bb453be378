#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/json.h"
#include "cli/arguments.h"
#include "cli/message.h"
#include "cli/output.h"
#include "job/job.h"
#include "job/launcher.h"
#include "job/renewal.h"
#include "model/verdict.h"
#include "report/print.h"
#include "snapshot/snapshot.h"
#include "text/units.h"
#include "trace/destination.h"
#include "trace/trace.h"

enum { JSON, TRACE, COPY, FILE_COUNT };

static const char *const file_options[FILE_COUNT] = {"output", "trace", "save"};

struct results {
    const char *paths[FILE_COUNT]; /* NULL: not asked for */
    struct output files[FILE_COUNT];
    struct renewal renewal; /* if it has a folder, in place of the file COPY */
    bool wants_report;
    struct text report;
    struct verdicts verdicts; /* unless the report shows them */
    bool lacks_copy;
    bool failed;
};

static bool keep_following(void *job, bool running)
{
    (void)running;
    return job_is_running(job);
}

static void write_trace(struct results *results, struct job *job, telem_reader *reader)
{
    const struct trace_options options = {
        .format = trace_format_for(results->files[TRACE].path),
        .keep_following = keep_following,
        .context = job,
    };
    struct trace_totals totals = {0};
    telem_error error;

    results->files[TRACE].streamed = true;

    FILE *stream = output_stream(&results->files[TRACE]);
    results->failed = !stream || trace_write(reader, stream, &options, &totals, &error) != 0;
    if (stream && results->failed)
        fail("%s", error.message);
    trace_remark_on_folded(&totals);
    if (totals.lost)
        remark("the trace lacks %s records that left a ring before they were read; raise "
               "TELEM_RECORD_RING_BYTES and TELEM_LAUNCH_RING_BYTES",
               units_count(totals.lost).text);
}

static void follow(void *context, struct job *job, telem_reader *reader)
{
    struct results *results = context;

    if (results->renewal.folder)
        renewal_start_thread(&results->renewal);
    if (results->paths[TRACE])
        write_trace(results, job, reader);
}

static bool make_report(struct results *results, telem_reader *reader)
{
    struct style style = style_of(STDERR_FILENO);
    struct report report;
    telem_error error;
    bool made = report_make(&report, reader, &error) >= 0;

    if (made)
        report_print_text(&results->report, &report, REPORT_DEFAULT_TOP, &style);
    else
        fail("%s", error.message);
    report_free(&report);
    return made;
}

static bool save_and_report(void *context, telem_reader *reader)
{
    struct results *results = context;
    const char *folder = results->renewal.folder;
    const char *copy_path = results->paths[COPY];

    if (folder && !renewal_has_figures(reader)) {
        results->lacks_copy = true;
    } else if (folder && !renewal_send_last(&results->renewal, reader)) {
        results->lacks_copy = true;
        return false;
    }
    if (!telem_reader_process(reader, 0)) {
        if (copy_path) {
            results->lacks_copy = true;
            fail("%s is not written: no process recorded", copy_path);
        }
        return true;
    }
    if (copy_path && !destination_save(&results->files[COPY], reader))
        return false;
    if (results->wants_report)
        return make_report(results, reader);
    results->verdicts = verdicts_take(reader, NULL);
    return true;
}

static void explain_silence(void)
{
    const char *off = getenv("TELEM_OFF");

    if (off && strcmp(off, "1") == 0)
        remark("nothing was recorded, because TELEM_OFF=1 is set");
    else
        remark("nothing was recorded: the command used neither libtelemetry nor an API that an "
               "adapter covers, or it lost TELEM_JOB");
}

static void remark_on_end(const char *program, const struct job_result *result)
{
    struct text end = {0};

    job_remark_on_survivors(result);
    job_describe_end(&end, result);
    remark("%s %s after %s (CPU %s, peak memory %s)", program, text_string(&end),
           units_duration(result->wall_ns).text,
           units_duration(result->user_ns + result->system_ns).text,
           units_bytes(result->peak_rss_bytes).text);
    text_free(&end);
}

static void summarise(const struct job_options *options, const struct job_result *result)
{
    const telem_summary *summary = telem_snapshot_summary(result->snapshot);
    const struct results *results = options->context;
    struct style style = style_of(STDERR_FILENO);
    struct text text = {0};

    if (summary->process_count == 0 && summary->dropped_processes == 0) {
        explain_silence();
    } else {
        snapshot_text_with(&text, result->snapshot,
                           &(struct snapshot_extras){.verdicts = &results->verdicts}, &style);
        (void)fprintf(stderr, "\n%s\n", text_string(&text));
    }
    if (results->report.length)
        (void)fprintf(stderr, "%s\n", text_string(&results->report));
    text_free(&text);
    adapters_report(options->adapters, result->snapshot);
    if (results->renewal.folder && !results->lacks_copy)
        remark("these are the figures of this command alone; 'telem snapshot %s' sums all copies",
               results->renewal.folder);
    remark_on_end(options->program[0], result);
}

static int run_and_report(const struct job_options *options, struct results *results)
{
    struct job_result result;

    if (!job_run(options, &result))
        return result.status;
    if (result.unfinished && !results->lacks_copy)
        results->failed = true;
    if (!results->renewal.folder || launcher_is_first(result.snapshot))
        summarise(options, &result);
    else if (result.status != 0 && !result.interrupted)
        remark_on_end(options->program[0], &result);
    if (results->paths[JSON]) {
        struct text json = {0};

        json_snapshot(&json, NULL, result.snapshot);
        text_add_char(&json, '\n');
        output_write(&results->files[JSON], &json);
        text_free(&json);
    }
    telem_snapshot_free(result.snapshot);
    return result.status;
}

static bool are_same(const struct output *first, const struct output *second)
{
    struct stat left;
    struct stat right;

    return fstat(first->fd, &left) == 0 && fstat(second->fd, &right) == 0 &&
           left.st_dev == right.st_dev && left.st_ino == right.st_ino;
}

/* Before the run, which a bad path should not waste. */
static bool open_files(struct results *results, const struct arguments *arguments)
{
    for (int i = 0; i < FILE_COUNT; i++) {
        bool is_folder = i == COPY && results->renewal.folder;
        const char *path = is_folder ? NULL : option_value(arguments, file_options[i]);

        results->paths[i] = path;
        if (!output_open(&results->files[i], path))
            return false;
        for (int earlier = 0; path && earlier < i; earlier++) {
            if (results->paths[earlier] && are_same(&results->files[earlier], &results->files[i]))
                return !fail("--%s and --%s both name %s; give each a file of its own",
                             file_options[earlier], file_options[i], path);
        }
    }
    if (results->paths[COPY] && isatty(results->files[COPY].fd))
        return !fail("a saved copy is not text; give --save a file");
    return true;
}

static bool open_folder(struct renewal *renewal, const struct arguments *arguments)
{
    const char *path = option_value(arguments, "save");

    if (path && renewal_is_folder(path)) {
        renewal->folder = path;
        return option_duration(arguments, "every", &renewal->every_ns) && renewal_begin(renewal);
    }
    if (option_given(arguments, "every"))
        return !fail_usage(arguments, "--every renews a copy in a folder: add --save DIR/");
    return true;
}

static int status_of_run(const struct results *results, int status)
{
    if (results->failed)
        return STATUS_RUN_FAILED;
    /* A command that failed has the more telling status. */
    if (!results->lacks_copy || status != 0)
        return status;
    /* A launcher would end the other tasks, which may still be at work. */
    return results->renewal.folder && launcher_has_other_tasks() ? status : STATUS_RUN_FAILED;
}

static int run(const struct arguments *arguments)
{
    const struct job_target target = job_choose_target();
    struct results results = {.renewal = {.every_ns = RENEWAL_DEFAULT_NS, .job = target.text},
                              .wants_report = option_given(arguments, "report")};
    struct adapters adapters;
    const struct job_options options = {
        .target = &target,
        .program = arguments->program,
        .adapters = &adapters,
        .watch = follow,
        .finish = save_and_report,
        .context = &results,
    };
    int status = STATUS_RUN_FAILED;

    if (!arguments->program) {
        fail_usage(arguments, "no command to run");
        return status;
    }
    if (!adapters_choose(&adapters, option_value(arguments, "adapters")))
        return status;
    if (!open_folder(&results.renewal, arguments)) {
        adapters_free(&adapters);
        return status;
    }
    if (open_files(&results, arguments))
        status = run_and_report(&options, &results);
    if (results.renewal.folder)
        renewal_end(&results.renewal);
    for (int i = 0; i < FILE_COUNT; i++)
        results.failed |= !output_close(&results.files[i]);
    text_free(&results.report);
    verdicts_free(&results.verdicts);
    adapters_free(&adapters);
    return status_of_run(&results, status);
}

const struct command command_run = {
    .name = "run",
    .summary = "run a command and show what it recorded",
    .usage = "[OPTION]... -- COMMAND [ARGUMENT]...",
    .description =
        "Runs COMMAND as a job of its own, with the installed adapters switched on, and prints on "
        "stderr what it and its child processes recorded, also if it crashes. Signals are passed "
        "on to COMMAND. Meanwhile every other command can read the job; afterwards its segments "
        "are removed, unless reading or saving them fails.\n"
        "On many machines, let the launcher start one 'telem run --save DIR/' a host or a task. "
        "Only the first of them prints its figures.\n"
        "The exit status is that of COMMAND, or 128 plus the signal that killed it; 125 if telem "
        "itself fails, 126 if COMMAND cannot be executed, and 127 if it is not found.",
    .options =
        (const struct command_option[]){
            {"output", 'o', "FILE", "also write the snapshot JSON to FILE"},
            {"trace", 0, "FILE",
             "write the whole run's timeline to FILE: Chrome trace JSON, or JSON Lines if FILE "
             "ends in .jsonl"},
            {"save", 0, "FILE",
             "keep a saved copy, which other commands take as a target; with DIR/, keep one in "
             "that folder and renew it while COMMAND runs"},
            {"every", 0, "DURATION", "how often to renew the copy in DIR/ (default 5s)"},
            {"report", 0, NULL, "also print, on stderr, what 'telem report' would"},
            ADAPTERS_OPTION,
            {0},
        },
    .examples =
        (const struct command_example[]){
            {"telem run -- ./app --size 512", "See a program's kernels, transfers and timers."},
            {"telem run -o run.json -- make check", "Sum all processes, and keep the figures."},
            {"telem run --trace trace.json -- ./app", "Record a timeline for Perfetto."},
            {"telem run --report --save run.telem -- ./app",
             "See where time went, and keep the run."},
            {"telem run --save /shared/run42/ -- ./train",
             "After srun or mpirun: keep each host's copy in a shared folder."},
            {0},
        },
    .takes_program = true,
    .usage_status = STATUS_RUN_FAILED,
    .run = run,
};
