#include "spool.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../base/error.h"
#include "segment_open.h"

enum { PIECE_BYTES = 32 << 10 };

static const char *temporary_folder(void)
{
    const char *folder = secure_getenv("TMPDIR");

    return folder && *folder ? folder : "/tmp";
}

static int fail_keeping(const char *name, telem_error *error)
{
    int status = errno ? -errno : -EIO;

    return FAIL(error, status, "cannot keep %s in %s: %m; set TMPDIR to a local folder with room",
                name, temporary_folder());
}

static bool write_all(int fd, const char *bytes, size_t count)
{
    while (count > 0) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes, count));

        if (written <= 0)
            return false;
        bytes += written;
        count -= (size_t)written;
    }
    return true;
}

static int copy_rest(int from, int to, const char *name, telem_error *error)
{
    char piece[PIECE_BYTES];

    for (;;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(from, piece, sizeof(piece)));

        if (got <= 0)
            return got < 0 ? fail_system(error, "read", name) : 0;
        if (!write_all(to, piece, (size_t)got))
            return fail_keeping(name, error);
    }
}

int spool_open(int fd, const char *name, struct list *segments, telem_error *error)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/telem-XXXXXX", temporary_folder());

    int spool = mkostemp(path, O_CLOEXEC);
    if (spool < 0)
        return fail_keeping(name, error);
    unlink(path);

    size_t first = segments->count;
    int status = copy_rest(fd, spool, name, error);
    if (!status && lseek(spool, 0, SEEK_CUR) == 0)
        status = FAIL(error, -EBADMSG, "%s is empty, and so has no saved copy", name);
    if (!status)
        status = segment_open_fd(spool, name, segments, error);
    if (!status && !((struct segment **)segments->items)[first]->saved)
        status = FAIL(error, -EBADMSG, "%s is no saved copy; make one with 'telem save'", name);
    close(spool);
    return status;
}
