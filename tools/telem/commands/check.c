#include "cli/attach.h"
#include "cli/output.h"
#include "commands/gate.h"
#include "commands/gate_source.h"
#include "model/rules/rank_samples.h"

#include <sys/stat.h>
#include <unistd.h>

struct ended_job {
    struct job_result result;
    struct rank_samples ranks;
};

static bool take_ranks_of_job(void *context, telem_reader *reader)
{
    struct ended_job *job = context;
    struct sample sample = sample_of(job->result.snapshot);
    telem_error error;
    bool taken = sample_take_ranks(&sample, reader, &error);

    job->ranks = sample.ranks;
    return taken || refuse("%s", error.message);
}

static bool sample_program(struct suite *suite, const struct arguments *arguments, bool by_rank)
{
    struct adapters adapters;
    struct ended_job job = {0};
    struct job_options options = {.program = arguments->program,
                                  .adapters = &adapters,
                                  .stdout_fd = STDERR_FILENO,
                                  .take_flags = TELEM_TAKE_NO_EVENTS,
                                  .finish = by_rank ? take_ranks_of_job : NULL,
                                  .context = &job};
    struct text complaint = {0};
    bool sampled = false;

    if (!adapters_choose(&adapters, option_value(arguments, "adapters")))
        return false;
    if (job_run(&options, &job.result)) {
        struct sample sample = sample_of_job(&job.result);

        sample.ranks = job.ranks;
        suite_add(suite, sample);
        adapters_report(&adapters, job.result.snapshot);
        job_remark_on_survivors(&job.result);
        sampled = job_succeeded(&job.result, arguments->program[0], &complaint);
        if (!sampled)
            fail("%s, so its figures were not used", complaint.data);
        sampled &= !job.result.unfinished;
    }
    text_free(&complaint);
    adapters_free(&adapters);
    return sampled;
}

static bool sample_target(struct suite *suite, const struct arguments *arguments,
                          const char *target, const struct budget *budget)
{
    telem_reader *reader = attach_ranked(arguments, target, 0);

    return source_sample(suite, reader, option_value(arguments, "window"), budget);
}

static bool is_target(const char *target, telem_error *error)
{
    telem_reader *reader = telem_reader_attach(NULL, target, 0, error);

    telem_reader_close(reader);
    return reader;
}

static bool take_samples(struct suite *suite, const struct arguments *arguments,
                         const struct budget *budget)
{
    if (arguments->program)
        return sample_program(suite, arguments, budget && budget_is_by_rank(budget));

    const char *source = arguments->operands[1];
    struct stat file = {0};
    bool exists = strcmp(source, "-") == 0 || stat(source, &file) == 0;
    /* A process often has the name of a program in the working directory. */
    bool may_be_name = !exists || (!strchr(source, '/') && access(source, X_OK) == 0);
    char path[PATH_MAX];
    telem_error error;
    enum source kind = source_classify(source, path);

    if (kind == SOURCE_UNREADABLE)
        return false;
    if (kind == SOURCE_COPIES && !(may_be_name && S_ISDIR(file.st_mode)))
        return sample_target(suite, arguments, path, budget);
    if (may_be_name && is_target(source, &error))
        return sample_target(suite, arguments, source, budget);
    if (may_be_name && (!exists || S_ISDIR(file.st_mode)))
        fail("'%s' is no file of snapshots, and no target: %s", source, error.message);
    else if (option_given(arguments, "window") || option_given(arguments, "rank"))
        fail("--window and --rank apply to a target, and '%s' is a file of snapshots", source);
    else if (load_samples(suite, source, -1))
        return true;
    else if (S_ISREG(file.st_mode) && access(source, X_OK) == 0)
        remark("to run %s as a command, put -- before it", source);
    return false;
}

static int write_draft(const char *path, struct suite *suite)
{
    struct draft draft = draft_make(suite);
    struct text out = {0};
    int status = STATUS_ERROR;

    print_draft(&out, &draft);
    if (remark_if_incomplete(suite)) {
        fail("figures that may be too low make no budget; remove the cause, and measure again");
    } else if (draft.firm_count == 0) {
        fail("nothing to budget: no counter, timer or kernel is in every sample");
    } else if (output_all(path, &out)) {
        remark("wrote %zu %s to %s", draft.firm_count, PLURAL(draft.firm_count, "rule", "rules"),
               strcmp(path, "-") == 0 ? "standard output" : path);
        status = STATUS_OK;
    }
    text_free(&out);
    list_free_all(&draft.rules);
    return status;
}

static int initialise(const struct arguments *arguments)
{
    const char *path = arguments->operands[0];
    struct suite suite = {0};
    struct stat file;

    if (stat(path, &file) == 0 && S_ISREG(file.st_mode) && file.st_size > 0)
        return fail("%s exists, and --init overwrites nothing; remove it, or name another file",
                    path);

    int status = take_samples(&suite, arguments, NULL) ? write_draft(path, &suite) : STATUS_ERROR;

    suite_release(&suite);
    return status;
}

static int report_audit(const struct budget *budget, const struct suite *suite, bool allows_missing,
                        const struct verdict_style *how)
{
    struct text report = {0};
    struct audit audit;
    telem_error error;
    int status;

    if (audit_make(&audit, budget, suite, allows_missing, &error)) {
        print_audit(&report, &audit, how);
        status = emit_report(STDOUT_FILENO, &report, audit.outcome);
    } else {
        status = fail("%s", error.message);
    }
    audit_release(&audit);
    return status;
}

static int check(const struct arguments *arguments, int format)
{
    struct suite suite = {0};
    struct verdict_style how = {format, style_of(STDOUT_FILENO), option_given(arguments, "all")};
    bool allows_missing = option_given(arguments, "allow-missing");
    struct budget budget;
    telem_error error;

    if (!budget_read(&budget, arguments->operands[0], &error))
        return fail("%s", error.message);

    bool sampled = take_samples(&suite, arguments, &budget);
    int status = sampled ? report_audit(&budget, &suite, allows_missing, &how) : STATUS_ERROR;

    suite_release(&suite);
    budget_release(&budget);
    return status;
}

static int run(const struct arguments *arguments)
{
    int format = VERDICT_TEXT;

    if (!option_choice(arguments, "format", &format))
        return STATUS_ERROR;
    if (arguments->operand_count != (arguments->program ? 1 : 2))
        return fail_usage(arguments, "give one SOURCE after BUDGETS: a file of snapshots, a "
                                     "target, or -- COMMAND");

    bool is_for_target = option_given(arguments, "window") || option_given(arguments, "rank");
    bool is_for_program = option_given(arguments, "adapters");

    if (arguments->program ? is_for_target : is_for_program)
        return fail_usage(arguments,
                          "--window and --rank apply to a target, and --adapters to -- COMMAND");
    return option_given(arguments, "init") ? initialise(arguments) : check(arguments, format);
}

const struct command command_check = {
    .name = "check",
    .summary = "hold samples, a process or a command to a file of budgets",
    .usage = "BUDGETS [OPTION]... {FILE | TARGET | -- COMMAND [ARGUMENT]...}",
    .description =
        "BUDGETS has one rule a line, such as: download_bytes in forward == 0, p99(step) < 2.5ms, "
        "launches(matmul{n=4096}) == 132, or launches() in step / count(step) <= 40. To "
        "allow one place, write count(sync) in forward except in logging == 0. A rule on "
        "counts must hold in every sample, and one on times for their median and their mean. "
        "Each benchmark is judged apart and by the iteration; a line [GLOB] limits the rules "
        "below it to those that match.\n"
        "A bare name is a counter or gauge. A timer has count(NAME), and likewise mean, total, "
        "max, open, open_count and p0 to p100. A kernel has launches, kernel_mean, kernel_total, "
        "kernel_max and kernel_p0 to kernel_p100; an op has op_count, op_mean and so on. A "
        "command's run has wall_time(), cpu_time() and peak_memory(), and a job has stalled(). A "
        "name stands for the sum over its labels and shapes, unless {key=value} narrows it. A "
        "COMMAND's output goes to stderr.\n"
        "rank_max(F), rank_min(F) and rank_median(F) are over the ranks' own values of a figure or "
        "ratio F. They need a TARGET or a COMMAND, since a file of snapshots has only sums.\n"
        "Exits with 0 if every rule holds, 1 if one is broken or its metric does not exist, and 2 "
        "for a bad line or if the samples cannot decide.",
    .options =
        (const struct command_option[]){
            REPORT_OPTIONS,
            {"init", 0, NULL, "check nothing, and write BUDGETS from what was measured"},
            {"allow-missing", 0, NULL, "count a metric or span that no sample has as 0"},
            {"window", 0, "NAME", "the TARGET's window; default: default"},
            ADAPTERS_OPTION,
            {0},
        },
    .examples =
        (const struct command_example[]){
            {"telem check --init budgets.txt -- ./app", "Write a first budget file from a run."},
            {"telem check budgets.txt -- ./app", "Run a command and hold it to the budgets."},
            {"telem check budgets.txt samples.jsonl --format junit",
             "Check the samples of bench, for a CI server."},
            {0},
        },
    .columns = (const struct columns *const[]){&audit_columns, NULL},
    .min_operands = 1,
    .max_operands = 2,
    .takes_program = true,
    .takes_rank = true,
    .judges_stalls = true,
    .run = run,
};
