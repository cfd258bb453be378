/* A copy is built in memory, and handed to the folder's writer. */
#include "job/renewal.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/message.h"
#include "job/folder_writer.h"
#include "text/units.h"

/* For how long the folder may put off the command's start, and an answer before it is hung. */
#define START_PATIENCE_NS NS_PER_SECOND
#define PATIENCE_NS (5 * NS_PER_SECOND)
#define STEP_NS (NS_PER_SECOND / 4)

/* A cause that is no errno. */
enum { HUNG = -1 };

bool renewal_is_folder(const char *path)
{
    struct stat status;

    if (!*path || strcmp(path, "-") == 0)
        return false;
    return path[strlen(path) - 1] == '/' || (stat(path, &status) == 0 && S_ISDIR(status.st_mode));
}

/* The latest answer that has come by the deadline, HUNG if one is still due, or `otherwise`. */
static int await_answers(struct renewal *renewal, uint64_t deadline_ns, int otherwise)
{
    struct pollfd wanted = {.fd = renewal->socket, .events = POLLIN};
    int cause = otherwise;

    while (renewal->unanswered > 0) {
        uint64_t now_ns = clock_now_ns();
        struct timespec left = clock_timespec(now_ns < deadline_ns ? deadline_ns - now_ns : 0);
        int ready = ppoll(&wanted, 1, &left, NULL);

        if (ready == 0)
            return HUNG;
        if (ready < 0)
            continue;
        if (recv(renewal->socket, &cause, sizeof(cause), 0) != sizeof(cause))
            cause = EPIPE;
        renewal->unanswered--;
        renewal->heard_ns = clock_now_ns();
    }
    return cause;
}

static const char *describe(int cause)
{
    if (cause == EPIPE)
        return "the process that wrote them was killed";
    return cause == HUNG ? "the file system does not answer" : strerror(cause);
}

/* Each trouble once, for thousands of tasks may share one log. */
static void report(struct renewal *renewal, int cause, const char *description)
{
    if (cause == renewal->cause)
        return;
    renewal->cause = cause;
    if (cause)
        remark("cannot renew the copies in %s: %s; trying again every %s", renewal->folder,
               description, units_duration(renewal->every_ns).text);
    else
        remark("the copy in %s is renewed again", renewal->folder);
}

static bool is_bad_path(int cause)
{
    return cause == ENOENT || cause == ENOTDIR || cause == EACCES || cause == EPERM ||
           cause == EROFS || cause == ELOOP || cause == ENAMETOOLONG;
}

bool renewal_begin(struct renewal *renewal)
{
    renewal->socket = folder_writer_start(renewal->folder, renewal->job);
    if (renewal->socket < 0)
        return refuse("cannot start a process to write to %s: %s", renewal->folder,
                      strerror(errno));
    renewal->unanswered = 1;
    renewal->heard_ns = clock_now_ns();

    int cause = await_answers(renewal, renewal->heard_ns + START_PATIENCE_NS, 0);
    if (is_bad_path(cause)) {
        close(renewal->socket);
        return refuse("cannot keep copies in %s: %s", renewal->folder, strerror(cause));
    }
    if (cause != HUNG)
        report(renewal, cause, describe(cause));
    return true;
}

bool renewal_is_due(struct renewal *renewal)
{
    int cause = await_answers(renewal, 0, renewal->cause);
    uint64_t now_ns = clock_now_ns();

    if (cause != HUNG || now_ns >= renewal->heard_ns + PATIENCE_NS)
        report(renewal, cause, describe(cause));
    return renewal->unanswered == 0 && now_ns >= renewal->due_ns;
}

static bool blame_system(telem_error *error)
{
    error->code = -errno;
    (void)snprintf(error->message, sizeof(error->message), "%s", describe(-error->code));
    return false;
}

static bool hand_over(struct renewal *renewal, telem_reader *reader, bool is_last,
                      telem_error *error)
{
    int copy_fd = memfd_create("copy", MFD_CLOEXEC);

    if (copy_fd < 0)
        return blame_system(error);

    bool sent = telem_reader_save_renewal(reader, copy_fd, renewal->every_ns, is_last, error) == 0;
    if (sent && !folder_writer_send(renewal->socket, copy_fd, is_last))
        sent = blame_system(error);
    close(copy_fd);
    if (sent && renewal->unanswered++ == 0)
        renewal->heard_ns = clock_now_ns();
    return sent;
}

bool renewal_has_figures(const telem_reader *reader)
{
    return telem_reader_process(reader, 0) || telem_reader_dropped_processes(reader) > 0;
}

void renewal_send(struct renewal *renewal, telem_reader *reader)
{
    telem_error error;

    if (!renewal_has_figures(reader))
        return;
    renewal->due_ns = clock_now_ns() + renewal->every_ns;
    if (!hand_over(renewal, reader, false, &error))
        report(renewal, -error.code, error.message);
}

uint64_t renewal_next_step_ns(const struct renewal *renewal)
{
    uint64_t now_ns = clock_now_ns();
    uint64_t step_ns = renewal->every_ns < STEP_NS ? renewal->every_ns : STEP_NS;
    bool is_due_sooner = renewal->due_ns > now_ns && renewal->due_ns < now_ns + step_ns;

    return is_due_sooner ? renewal->due_ns : now_ns + step_ns;
}

/* False once the thread is to stop. */
static bool sleep_a_step(struct renewal *renewal)
{
    struct timespec wake = clock_timespec(renewal_next_step_ns(renewal));

    pthread_mutex_lock(&renewal->lock);
    if (!renewal->is_stopping)
        pthread_cond_timedwait(&renewal->stop, &renewal->lock, &wake);

    bool goes_on = !renewal->is_stopping;
    pthread_mutex_unlock(&renewal->lock);
    return goes_on;
}

/* With a reader of its own, since a trace may be using the job's. */
static void *keep_renewing(void *context)
{
    struct renewal *renewal = context;
    telem_reader *reader = NULL;
    telem_error error;

    while (sleep_a_step(renewal)) {
        if (!renewal_is_due(renewal))
            continue;
        if (!reader)
            reader = telem_reader_attach(NULL, renewal->job, TELEM_ATTACH_EMPTY, &error);
        if (reader && telem_reader_refresh(reader, &error) == 0)
            renewal_send(renewal, reader);
        else
            report(renewal, -error.code, error.message);
    }
    telem_reader_close(reader);
    return NULL;
}

void renewal_start_thread(struct renewal *renewal)
{
    pthread_condattr_t monotonic;
    sigset_t blocked;
    sigset_t usual;

    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&renewal->stop, &monotonic);
    pthread_mutex_init(&renewal->lock, NULL);
    /* The main thread passes signals on. SIGBUS is how a reader learns of a segment cut short. */
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &blocked, &usual);

    int cause = pthread_create(&renewal->thread, NULL, keep_renewing, renewal);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    renewal->has_thread = cause == 0;
    if (cause)
        remark("only the last copy is written to %s: cannot start a thread: %s", renewal->folder,
               strerror(cause));
}

static void stop_thread(struct renewal *renewal)
{
    if (!renewal->has_thread)
        return;
    pthread_mutex_lock(&renewal->lock);
    renewal->is_stopping = true;
    pthread_cond_signal(&renewal->stop);
    pthread_mutex_unlock(&renewal->lock);
    pthread_join(renewal->thread, NULL);
    renewal->has_thread = false;
}

bool renewal_send_last(struct renewal *renewal, telem_reader *reader)
{
    telem_error error;

    stop_thread(renewal);
    (void)await_answers(renewal, 0, 0);
    if (!hand_over(renewal, reader, true, &error))
        return refuse("the last copy is not in %s: %s", renewal->folder, error.message);

    int cause = await_answers(renewal, renewal->heard_ns + PATIENCE_NS, 0);
    if (cause)
        return refuse("the last copy is not in %s: %s%s", renewal->folder, describe(cause),
                      cause == HUNG ? "; a process stays behind to write it when it does" : "");
    return true;
}

void renewal_end(struct renewal *renewal)
{
    stop_thread(renewal);
    close(renewal->socket);
}
