#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "internal.h"
#include "support.h"

struct tracked_child {
    struct support_child child;
    struct tracked_child *next;
};

static struct tracked_child *children;

struct support_child *support_spawn(const char *const *argv)
{
    struct tracked_child *tracked = support_own(calloc(1, sizeof *tracked));
    struct support_child *child = &tracked->child;
    int err = memfd_create("stderr", MFD_CLOEXEC);
    int in[2] = {-1, -1};
    int out[2] = {-1, -1};

    cr_assert(err >= 0 && pipe2(in, O_CLOEXEC) == 0 && pipe2(out, O_CLOEXEC) == 0);
    child->pid = fork();
    if (child->pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(in[0], STDIN_FILENO);
        dup2(out[1], STDOUT_FILENO);
        dup2(err, STDERR_FILENO);
        execvp(argv[0], (char *const *)argv);
        perror(argv[0]);
        _exit(127);
    }
    cr_assert_gt(child->pid, 0);
    close(in[0]);
    close(out[1]);
    child->in = fdopen(in[1], "w");
    child->out = fdopen(out[0], "r");
    child->err = fdopen(err, "r");
    cr_assert(child->in && child->out && child->err);
    setvbuf(child->in, NULL, _IONBF, 0);
    tracked->next = __atomic_exchange_n(&children, tracked, __ATOMIC_ACQ_REL);
    return child;
}

static const char *read_rest(FILE *file)
{
    char *text = NULL;
    size_t length = 0;
    FILE *copy = open_memstream(&text, &length);
    char block[4096];

    for (size_t got; (got = fread(block, 1, sizeof block, file)) > 0;)
        fwrite(block, 1, got, copy);
    fclose(copy);
    return support_own(text);
}

static const char *read_stderr(struct support_child *child)
{
    rewind(child->err);
    return read_rest(child->err);
}

const char *support_read_line(struct support_child *child)
{
    char *line = NULL;
    size_t capacity = 0;

    if (getline(&line, &capacity, child->out) < 0) {
        free(line);
        cr_assert_fail("process %d ended its output; stderr: %s", child->pid, read_stderr(child));
        return "";
    }
    line[strcspn(line, "\n")] = '\0';
    return support_own(line);
}

static void close_stream(FILE **stream)
{
    if (*stream)
        fclose(*stream);
    *stream = NULL;
}

struct support_result support_finish(struct support_child *child)
{
    struct support_result result;
    int status = 0;

    close_stream(&child->in);
    result.out = read_rest(child->out);
    cr_assert_eq(waitpid(child->pid, &status, 0), child->pid);
    result.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    result.err = read_stderr(child);
    close_stream(&child->out);
    close_stream(&child->err);
    return result;
}

struct support_result support_run(const char *const *argv)
{
    return support_finish(support_spawn(argv));
}

void support_kill_children(void)
{
    for (; children; children = children->next) {
        struct support_child *child = &children->child;

        /* The PID of a child that was reaped may be another process's by now. */
        if (child->out && waitpid(child->pid, NULL, WNOHANG) == 0) {
            kill(child->pid, SIGKILL);
            waitpid(child->pid, NULL, 0);
        }
        close_stream(&child->in);
        close_stream(&child->out);
        close_stream(&child->err);
    }
}
