#include "job/folder_writer.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <telemetry/reader.h>

#include "base/clock.h"
#include "base/text.h"
#include "job/witness.h"

#define DYING_NS (2 * NS_PER_SECOND)
#define DYING_POLL_NS (NS_PER_SECOND / 50)

struct copy_paths {
    struct text folder;
    struct text draft; /* hidden, so that no reader opens it */
    struct text copy;
};

/* A request is one bool, whether the copy is the last, with the copy's descriptor. */
struct request {
    struct msghdr message;
    struct iovec data;
    bool is_last;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static volatile sig_atomic_t is_cancelled;

static void request_init(struct request *request)
{
    *request = (struct request){.message = {.msg_iov = &request->data,
                                            .msg_iovlen = 1,
                                            .msg_control = request->control,
                                            .msg_controllen = sizeof(request->control)},
                                .data = {&request->is_last, sizeof(request->is_last)}};
}

bool folder_writer_send(int socket, int copy_fd, bool is_last)
{
    struct request request;

    request_init(&request);
    request.is_last = is_last;

    struct cmsghdr *rights = CMSG_FIRSTHDR(&request.message);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof(copy_fd));
    memcpy(CMSG_DATA(rights), &copy_fd, sizeof(copy_fd));
    return sendmsg(socket, &request.message, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

/* The copy's descriptor, or -1 once telem is gone. */
static int receive(int socket, bool *is_last)
{
    struct request request;
    ssize_t count;
    int copy_fd = -1;

    request_init(&request);
    /* ECONNRESET: telem has left an answer unread. Its last request may still be queued. */
    do
        count = recvmsg(socket, &request.message, 0);
    while (count < 0 && (errno == EINTR || errno == ECONNRESET));

    const struct cmsghdr *rights = count > 0 ? CMSG_FIRSTHDR(&request.message) : NULL;
    if (rights) {
        memcpy(&copy_fd, CMSG_DATA(rights), sizeof(copy_fd));
        *is_last = request.is_last;
    }
    return copy_fd;
}

/* Hosts may share a name, and containers a PID, so the rest of the name is random. */
static struct copy_paths choose_paths(const char *folder)
{
    struct copy_paths paths = {0};
    const char *given_host = getenv("TELEM_HOST");
    char host[HOST_NAME_MAX + 1] = "";
    unsigned long long number;

    if (given_host && *given_host)
        (void)snprintf(host, sizeof(host), "%s", given_host);
    else
        (void)gethostname(host, sizeof(host) - 1);
    for (char *at = host; *at; at++)
        if (*at == '/' || (*at == '.' && at == host))
            *at = '_';
    if (getrandom(&number, sizeof(number), GRND_NONBLOCK) != sizeof(number))
        number = clock_read_ns(CLOCK_REALTIME);
    text_format(&paths.folder, "%s/", folder);
    text_format(&paths.draft, "%s/.%s-%016llx.part", folder, host, number);
    text_format(&paths.copy, "%s/%s-%016llx.telem", folder, host, number);
    return paths;
}

/* With its parents. Other hosts do so at the same moment. Returns 0 or an errno. */
static int make_folder(char *path)
{
    if (access(path, F_OK) != 0) {
        for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
            *slash = '\0';

            int cause = access(path, F_OK) == 0 || mkdir(path, 0777) == 0 ? 0 : errno;
            *slash = '/';
            if (cause && cause != EEXIST)
                return cause;
        }
    }
    return access(path, W_OK | X_OK) == 0 ? 0 : errno;
}

static bool copy_contents(int from, int to)
{
    static char piece[1 << 20];

    for (off_t done = 0;;) {
        ssize_t count = pread(from, piece, sizeof(piece), done);

        if (count <= 0)
            return count == 0;
        count = write(to, piece, (size_t)count);
        if (count < 0)
            return false;
        done += count;
    }
}

static int open_draft(const struct copy_paths *paths)
{
    int fd = open(paths->draft.data, O_WRONLY | O_CREAT | O_EXCL, 0666);

    if (fd >= 0 || (errno != EEXIST && errno != ENOENT))
        return fd;
    /* An earlier failure has left the draft, or someone has removed the folder. */
    (void)unlink(paths->draft.data);
    errno = make_folder(paths->folder.data);
    return errno ? -1 : open(paths->draft.data, O_WRONLY | O_CREAT | O_EXCL, 0666);
}

/* Returns 0 or an errno. */
static int replace_copy(const struct copy_paths *paths, int copy_fd)
{
    int fd = open_draft(paths);
    int cause = 0;

    if (fd < 0)
        return errno;
    /* A host that dies must not leave a name whose contents were still in its cache. */
    if (!copy_contents(copy_fd, fd) || (fdatasync(fd) != 0 && errno != EINVAL))
        cause = errno;
    if (close(fd) != 0 && !cause)
        cause = errno;
    if (!cause && rename(paths->draft.data, paths->copy.data) != 0)
        cause = errno;
    if (cause)
        (void)unlink(paths->draft.data);
    return cause;
}

static bool has_running_process(const telem_reader *reader)
{
    const telem_process *process;

    for (size_t i = 0; (process = telem_reader_process(reader, i)); i++)
        if (process->state == TELEM_STATE_RUNNING)
            return true;
    return false;
}

/* The SIGKILL that ended telem is on its way to the job's processes too. */
static void save_in_place_of_telem(const struct copy_paths *paths, const char *target)
{
    const struct timespec pause = clock_timespec(DYING_POLL_NS);
    telem_reader *reader = telem_reader_attach(NULL, target, 0, NULL);
    uint64_t deadline_ns = clock_now_ns() + DYING_NS;

    if (!reader)
        return;
    while (has_running_process(reader) && clock_now_ns() < deadline_ns) {
        nanosleep(&pause, NULL);
        (void)telem_reader_refresh(reader, NULL);
    }

    int copy_fd = has_running_process(reader) ? -1 : memfd_create("copy", 0);
    if (copy_fd >= 0 && telem_reader_save(reader, copy_fd, NULL) == 0)
        (void)replace_copy(paths, copy_fd);
    telem_reader_close(reader);
}

/* Out of the process group, which is where the SIGKILL will go. */
static void note_cancellation(int number)
{
    int saved_errno = errno;

    witness_note(number);
    is_cancelled = 1;
    setpgid(0, 0);
    errno = saved_errno;
}

static void outlast_signals(void)
{
    static const int stopping[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    static const int others[] = {SIGUSR1, SIGUSR2, SIGALRM};
    const struct sigaction cancel = {.sa_handler = note_cancellation, .sa_flags = SA_RESTART};
    const struct sigaction note = {.sa_handler = witness_note, .sa_flags = SA_RESTART};

    for (size_t i = 0; i < sizeof(stopping) / sizeof(*stopping); i++)
        sigaction(stopping[i], &cancel, NULL);
    for (size_t i = 0; i < sizeof(others) / sizeof(*others); i++)
        sigaction(others[i], &note, NULL);
    (void)signal(SIGXFSZ, SIG_IGN);
}

/* A launcher waits until all who hold its pipes have closed them. */
static void close_all_but(int socket)
{
    DIR *list = opendir("/proc/self/fd");

    if (!list)
        return;
    for (const struct dirent *entry; (entry = readdir(list));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);

        if (entry->d_name[0] != '.' && fd != socket && fd != dirfd(list))
            close(fd);
    }
    closedir(list);
}

static void answer(int socket, int cause)
{
    (void)send(socket, &cause, sizeof(cause), MSG_NOSIGNAL);
}

static _Noreturn void become_writer(int socket, const char *folder, const char *target)
{
    const struct copy_paths paths = choose_paths(folder);
    bool is_last = false;
    int copy_fd;

    outlast_signals();
    close_all_but(socket);
    answer(socket, make_folder(paths.folder.data));
    while ((copy_fd = receive(socket, &is_last)) >= 0) {
        answer(socket, replace_copy(&paths, copy_fd));
        close(copy_fd);
    }
    if (target && is_cancelled && !is_last)
        save_in_place_of_telem(&paths, target);
    _exit(0);
}

int folder_writer_start(const char *folder, const char *target)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    witness_prepare();

    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        become_writer(ends[1], folder, target);
    }

    int cause = errno;
    close(ends[1]);
    if (pid < 0)
        close(ends[0]);
    errno = cause;
    return pid < 0 ? -1 : ends[0];
}
