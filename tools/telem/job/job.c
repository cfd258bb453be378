#include "job/job.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/attach.h"
#include "job/launcher.h"
#include "job/signals.h"
#include "text/units.h"

#define TARGET_PREFIX "job:"
#define SURVIVOR_WAIT_NS (2 * NS_PER_SECOND)
#define SURVIVOR_POLL_NS (NS_PER_SECOND / 200)

struct job {
    const struct job_options *options;
    struct job_result *result;
    struct job_target target;
    const char *name; /* within `target` */
    pid_t pid;        /* 0 once the program has been reaped */
    uint64_t start_ns;
    struct survivors survivors;
};

/* Not the PID: a directory may be shared between PID namespaces. */
struct job_target job_choose_target(void)
{
    struct job_target target;
    struct text text = {0};
    uint32_t number;

    if (getrandom(&number, sizeof(number), GRND_NONBLOCK) != sizeof(number))
        number = (uint32_t)clock_now_ns();
    text_format(&text, TARGET_PREFIX JOB_RUN_PREFIX "%08x", number);
    launcher_add_name(&text);
    (void)snprintf(target.text, sizeof(target.text), "%s", text.data);
    text_free(&text);
    return target;
}

static void set_environment(const struct job *job)
{
    const struct adapters *adapters = job->options->adapters;
    const char *directory = getenv("TELEM_DIR");
    /* Absolute, for the program may change its working directory. */
    char *absolute = directory && *directory != '/' ? realpath(directory, NULL) : NULL;

    if (absolute)
        setenv("TELEM_DIR", absolute, 1);
    free(absolute);
    setenv("TELEM_JOB", job->name, 1);
    if (!adapters)
        return;
    for (size_t i = 0; i < sizeof adapters->settings / sizeof *adapters->settings; i++)
        if (adapters->settings[i])
            putenv(adapters->settings[i]);
}

/* In the child. If the program cannot be run, errno goes to `report_fd`. */
static _Noreturn void become_program(const struct job *job, int report_fd)
{
    const struct job_options *options = job->options;
    int cause;

    signals_end();
    set_environment(job);
    if ((!options->null_stdin || freopen("/dev/null", "r", stdin)) &&
        (!options->stdout_fd || dup2(options->stdout_fd, STDOUT_FILENO) >= 0))
        execvp(options->program[0], options->program);
    cause = errno;
    _exit(write(report_fd, &cause, sizeof(cause)) > 0 ? STATUS_CANNOT_EXECUTE : STATUS_RUN_FAILED);
}

static uint64_t timeval_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * 1000;
}

/* Whether the program has ended. Leaves it unreaped, and reaps the orphans that end meanwhile. */
static bool await_program(pid_t program, int flags)
{
    for (;;) {
        siginfo_t ended = {0};

        if (TEMP_FAILURE_RETRY(waitid(P_ALL, 0, &ended, WEXITED | WNOWAIT | flags)) != 0)
            return true;
        if (ended.si_pid == 0 || ended.si_pid == program)
            return ended.si_pid == program;
        waitpid(ended.si_pid, NULL, 0);
    }
}

/* `flags` is WNOHANG or 0. */
static void reap(struct job *job, int flags)
{
    struct job_result *result = job->result;
    struct rusage usage = {0};
    int status = 0;

    if (!job->pid || !await_program(job->pid, flags))
        return;
    result->wall_ns = clock_now_ns() - job->start_ns;
    signals_forward_to(0);
    wait4(job->pid, &status, 0, &usage);
    job->pid = 0;

    result->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    result->status = result->signal ? 128 + result->signal : WEXITSTATUS(status);
    result->user_ns = timeval_ns(usage.ru_utime);
    result->system_ns = timeval_ns(usage.ru_stime);
    result->peak_rss_bytes = (uint64_t)usage.ru_maxrss * 1024;
}

static bool awaits_survivors(const struct job *job)
{
    uint64_t end_ns = job->start_ns + job->result->wall_ns;

    if (job->survivors.count == 0 && !job->survivors.has_unsure)
        return false;
    return clock_now_ns() < end_ns + SURVIVOR_WAIT_NS;
}

bool job_is_running(struct job *job)
{
    reap(job, WNOHANG);
    if (job->pid)
        return true;
    survivors_find_children(&job->survivors);
    return awaits_survivors(job);
}

/* Leaves `reader` up to date. Returns 0 or -errno. */
static int await_survivors(struct job *job, telem_reader *reader, telem_error *error)
{
    const struct timespec pause = clock_timespec(SURVIVOR_POLL_NS);
    struct survivors *survivors = &job->survivors;

    for (;;) {
        survivors_find_children(survivors);

        int status = telem_reader_refresh(reader, error);
        if (status != 0)
            return status;
        survivors_add_recording(survivors, reader);
        if (!awaits_survivors(job))
            break;
        nanosleep(&pause, NULL);
    }
    telem_reader_add_dropped_processes(reader, survivors->count);
    job->result->survivor_count = survivors->count;
    memcpy(job->result->first_survivor, survivors->first, sizeof survivors->first);
    return 0;
}

/* Returns 0, or the errno of what failed. */
static int start(struct job *job)
{
    int report[2];
    int cause = 0;
    pid_t pid;

    if (pipe2(report, O_CLOEXEC) != 0)
        return errno;
    job->start_ns = clock_now_ns();
    pid = fork();
    if (pid == 0)
        become_program(job, report[1]);
    if (pid < 0)
        cause = errno;
    close(report[1]);
    if (pid > 0) {
        job->pid = pid;
        signals_forward_to(pid);
        if (TEMP_FAILURE_RETRY(read(report[0], &cause, sizeof(cause))) > 0) {
            reap(job, 0);
            job->result->status = cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
        }
    }
    close(report[0]);
    return cause;
}

void job_refuse_program(const char *program, int cause)
{
    if (cause != ENOENT || strchr(program, '/'))
        fail("cannot run '%s': %s", program, strerror(cause));
    else if (access(program, X_OK) == 0)
        fail("cannot run '%s': not found in PATH; for the one here, write ./%s", program, program);
    else
        fail("cannot run '%s': not found in PATH", program);
}

static bool read_results(struct job *job, telem_reader *reader)
{
    const struct job_options *options = job->options;
    struct job_result *result = job->result;
    telem_error error;

    if (await_survivors(job, reader, &error) == 0) {
        attach_print_remarks(reader);
        result->snapshot = telem_snapshot_take(reader, NULL, options->take_flags, &error);
    }
    if (!result->snapshot) {
        fail("%s", error.message);
        result->status = STATUS_RUN_FAILED;
    } else if (options->finish && !options->finish(options->context, reader)) {
        result->unfinished = true;
    } else {
        return true;
    }
    remark("the run's segments are kept as %s, until 'telem gc' or later programs remove them",
           job->target.text);
    return false;
}

/* Returns whether the job's segments may go. */
static bool run_and_read(struct job *job, telem_reader *reader)
{
    int cause = start(job);

    if (cause) {
        job_refuse_program(job->options->program[0], cause);
        return true;
    }
    if (job->options->watch)
        job->options->watch(job->options->context, job, reader);
    reap(job, 0);
    return read_results(job, reader);
}

bool job_run(const struct job_options *options, struct job_result *result)
{
    struct job job = {.options = options, .result = result};
    telem_reader *reader = NULL;
    telem_error error;
    telem_job *hold;

    *result = (struct job_result){.status = STATUS_RUN_FAILED};
    job.target = options->target ? *options->target : job_choose_target();
    job.name = job.target.text + strlen(TARGET_PREFIX);
    survivors_begin(&job.survivors, job.name);
    signals_begin();
    hold = telem_job_hold(NULL, job.name, &error);
    if (hold)
        reader = telem_reader_attach(NULL, job.target.text,
                                     TELEM_ATTACH_EMPTY | TELEM_ATTACH_FOLLOW, &error);
    if (!reader)
        fail("%s", error.message);

    bool done_with = !reader || run_and_read(&job, reader);

    telem_reader_close(reader);
    if (done_with)
        telem_job_release(hold);
    else
        telem_job_leave(hold);
    survivors_free(&job.survivors);
    result->interrupted = signals_end();
    return result->snapshot != NULL;
}

void job_describe_end(struct text *out, const struct job_result *result)
{
    const char *abbreviation = signals_name(result->signal);

    if (!result->signal)
        text_format(out, "exited with status %d", result->status);
    else if (abbreviation)
        text_format(out, "was killed by SIG%s (%s)", abbreviation, strsignal(result->signal));
    else
        text_format(out, "was killed by signal %d", result->signal);
}

void job_remark_on_survivors(const struct job_result *result)
{
    size_t count = result->survivor_count;

    if (count == 0)
        return;
    remark("%zu %s the command by more than %s, %s %s, so the figures are incomplete; make the "
           "command wait, or start what has no part in it with an empty TELEM_JOB",
           count, PLURAL(count, "process outlives", "processes outlive"),
           units_duration(SURVIVOR_WAIT_NS).text, PLURAL(count, "namely", "among them"),
           result->first_survivor);
}
