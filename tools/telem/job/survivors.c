#include "job/survivors.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define JOB_VARIABLE "TELEM_JOB="

enum membership { OUTSIDER, UNSURE, MEMBER };

/* What scripts often leave behind, and what neither records nor starts a program. */
static const struct bystander {
    const char *program;
    const char *first_argument; /* NULL: any */
} bystanders[] = {
    {"sleep"},          {"cat"},
    {"tail"},           {"tee"},
    {"telem", "serve"}, {"telem", "snapshot"},
    {"telem", "trace"}, {"telem", "watch"},
};

/* A file of the process's main thread. Leaves `out` empty if it cannot be read. */
static bool read_proc(struct text *out, pid_t pid, const char *file)
{
    char path[64];
    char piece[4096];
    ssize_t count;

    text_clear(out);
    (void)snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, pid, file);

    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    while ((count = read(fd, piece, sizeof piece)) > 0)
        text_add_bytes(out, piece, (size_t)count);
    close(fd);
    return true;
}

/* Takes the next from a list of PIDs, or returns 0. */
static pid_t next_pid(const char **list)
{
    char *end;
    pid_t pid = (pid_t)strtol(*list, &end, 10);

    *list = end;
    return pid;
}

static bool is_listed(const char *list, pid_t wanted)
{
    for (pid_t pid = next_pid(&list); pid; pid = next_pid(&list))
        if (pid == wanted)
            return true;
    return false;
}

static bool is_bystander(const struct text *command_line)
{
    const char *words = text_string(command_line);
    const char *program = basename(words);
    size_t program_size = strlen(words) + 1;
    const char *argument = program_size < command_line->length ? words + program_size : "";

    for (size_t i = 0; i < sizeof bystanders / sizeof *bystanders; i++) {
        const struct bystander *known = &bystanders[i];

        if (strcmp(program, known->program) != 0)
            continue;
        if (!known->first_argument || strcmp(argument, known->first_argument) == 0)
            return true;
    }
    return false;
}

static const char *job_in(const struct text *environment)
{
    for (size_t at = 0; at < environment->length; at += strlen(environment->data + at) + 1)
        if (strncmp(environment->data + at, JOB_VARIABLE, strlen(JOB_VARIABLE)) == 0)
            return environment->data + at + strlen(JOB_VARIABLE);
    return NULL;
}

/* A program that links the library statically shows only by its job's ledger. */
static bool has_library(const struct text *maps)
{
    return strstr(text_string(maps), "/libtelemetry.so") || strstr(text_string(maps), ".ledger");
}

static enum membership classify(pid_t pid, const char *job_name, struct text *scratch)
{
    read_proc(scratch, pid, "cmdline");
    if (is_bystander(scratch))
        return OUTSIDER;

    /* The environment does not show in mid-exec, after setproctitle(), or if it is another's. */
    read_proc(scratch, pid, "environ");

    const char *job = job_in(scratch);
    bool is_of_inner_run = job && strncmp(job, JOB_RUN_PREFIX, strlen(JOB_RUN_PREFIX)) == 0;
    if (job && strcmp(job, job_name) != 0 && !is_of_inner_run)
        return OUTSIDER;

    /* A daemon, such as a compiler's cache, inherits the variable and has no part in the job. */
    bool is_daemon = getsid(pid) != getsid(0);
    if (job && !is_daemon)
        return MEMBER;

    read_proc(scratch, pid, "maps");
    return has_library(scratch) ? MEMBER : UNSURE;
}

static void count_member(struct survivors *survivors, const char *name, pid_t pid)
{
    if (survivors->count == 0)
        (void)snprintf(survivors->first, sizeof survivors->first, "%.40s (pid %d)", name, pid);
    survivors->count++;
    text_format(&survivors->pids, "%d ", pid);
}

static void count_child(struct survivors *survivors, pid_t pid)
{
    struct text scratch = {0};
    enum membership membership = classify(pid, survivors->job_name, &scratch);

    if (membership == UNSURE)
        survivors->has_unsure = true;
    if (membership == MEMBER) {
        read_proc(&scratch, pid, "cmdline");
        count_member(survivors, basename(text_string(&scratch)), pid);
    }
    text_free(&scratch);
}

/* Returns whether any child is left. */
static bool reap_ended(void)
{
    pid_t pid;

    do
        pid = waitpid(-1, NULL, WNOHANG);
    while (pid > 0);
    return pid == 0;
}

void survivors_begin(struct survivors *survivors, const char *job_name)
{
    *survivors = (struct survivors){.job_name = job_name};
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (reap_ended())
        read_proc(&survivors->earlier_children, getpid(), "children");
}

void survivors_free(struct survivors *survivors)
{
    text_free(&survivors->earlier_children);
    text_free(&survivors->pids);
}

void survivors_find_children(struct survivors *survivors)
{
    struct text children = {0};

    survivors->count = 0;
    survivors->has_unsure = false;
    text_clear(&survivors->pids);
    if (!reap_ended())
        return;
    if (!read_proc(&children, getpid(), "children"))
        count_member(survivors, "a child of telem", getpid());

    const char *list = text_string(&children);
    for (pid_t pid = next_pid(&list); pid; pid = next_pid(&list))
        if (!is_listed(text_string(&survivors->earlier_children), pid))
            count_child(survivors, pid);
    text_free(&children);
}

void survivors_add_recording(struct survivors *survivors, const telem_reader *reader)
{
    const telem_process *process;

    for (size_t i = 0; (process = telem_reader_process(reader, i)); i++) {
        pid_t pid = (pid_t)process->pid;

        if (process->state == TELEM_STATE_RUNNING && !is_listed(text_string(&survivors->pids), pid))
            count_member(survivors, process->name, pid);
    }
}
