#include "cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/message.h"

static bool give_up(struct output *output)
{
    if (!output->failed)
        fail("cannot write to %s: %s", output->path ? output->path : "standard output",
             strerror(errno));
    output->failed = true;
    return false;
}

static bool has_contents(int fd)
{
    struct stat file;

    return fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && file.st_size > 0;
}

bool output_open(struct output *output, const char *path)
{
    struct stat file;

    *output = (struct output){.fd = STDOUT_FILENO};
    if (!path || strcmp(path, "-") == 0)
        return true;
    output->path = path;
    output->created = lstat(path, &file) != 0;
    output->fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
    if (output->fd < 0)
        return give_up(output);
    output->has_contents = has_contents(output->fd);
    return true;
}

static void prepare_first_write(struct output *output)
{
    output->written = true;
    if (!output->path || !has_contents(output->fd))
        return;
    if (output->streamed) {
        if (ftruncate(output->fd, 0) != 0)
            give_up(output);
    } else if (replacement_open(&output->replacement, output->path, output->fd)) {
        output->replacing = true;
        output->fd = output->replacement.fd;
    } else {
        give_up(output);
    }
}

bool output_write(struct output *output, struct text *text)
{
    size_t done = 0;

    if (!output->written)
        prepare_first_write(output);
    while (!output->failed && done < text->length) {
        ssize_t written = write(output->fd, text->data + done, text->length - done);

        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = output->fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            give_up(output);
    }
    text_clear(text);
    return !output->failed;
}

FILE *output_stream(struct output *output)
{
    if (!output_write(output, &(struct text){0}))
        return NULL;
    output->stream = output->path ? fdopen(fcntl(output->fd, F_DUPFD_CLOEXEC, 0), "w") : stdout;
    if (!output->stream)
        give_up(output);
    return output->stream;
}

void output_abandon(struct output *output)
{
    output->failed = true;
}

static void finish_replacing(struct output *output)
{
    if (!output->failed && !replacement_commit(&output->replacement))
        give_up(output);
    replacement_close(&output->replacement);
    output->fd = output->replacement.old_fd;
}

/* Another program may have filled a file that we only created. */
static bool holds_no_result(const struct output *output)
{
    if (!output->written)
        return !has_contents(output->fd);
    return output->failed && !output->streamed && !output->replacing;
}

bool output_close(struct output *output)
{
    if (!output->path || output->fd < 0)
        return !output->failed;
    if (output->stream && fclose(output->stream) != 0)
        give_up(output);
    if (output->replacing)
        finish_replacing(output);
    if (output->created && holds_no_result(output))
        unlink(output->path);
    if (close(output->fd) != 0)
        give_up(output);
    output->fd = -1;
    return !output->failed;
}

bool output_all(const char *path, struct text *text)
{
    struct output output;

    if (output_open(&output, path))
        output_write(&output, text);
    return output_close(&output);
}

int output_print(struct text *text)
{
    bool written = output_all(NULL, text);

    text_free(text);
    return written ? STATUS_OK : STATUS_ERROR;
}
