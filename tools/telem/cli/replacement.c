/*
 * The new contents go to a file beside the old one, and a rename swaps it in. Some files have more
 * to them than a rename keeps: a link, an ACL, another owner, a mount. Those are overwritten once
 * the new contents are complete and their room is claimed.
 */
#include "cli/replacement.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/clock.h"

static void add_folder(struct text *out, const char *path)
{
    const char *slash = strrchr(path, '/');

    if (slash)
        text_add_bytes(out, path, (size_t)(slash + 1 - path));
    else
        text_add(out, "./");
}

static void choose_name(struct replacement *replacement)
{
    add_folder(&replacement->name, replacement->path);
    text_format(&replacement->name, ".telem-%d-%llx.part", getpid(),
                (unsigned long long)clock_now_ns());
}

/* Without a name, nothing is left if telem is killed. NFS has no such files. */
static int open_beside(struct replacement *replacement)
{
    struct text folder = {0};

    add_folder(&folder, replacement->path);

    int fd = open(folder.data, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    text_free(&folder);
    if (fd >= 0)
        return fd;
    choose_name(replacement);
    fd = open(replacement->name.data, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0)
        text_free(&replacement->name);
    return fd;
}

bool replacement_open(struct replacement *replacement, const char *path, int old_fd)
{
    *replacement = (struct replacement){.path = path, .old_fd = old_fd};
    replacement->fd = open_beside(replacement);
    /* The file may be ours to write though its folder is not. */
    if (replacement->fd < 0)
        replacement->fd = memfd_create("replacement", MFD_CLOEXEC);
    return replacement->fd >= 0;
}

static bool has_acl(int fd)
{
    return fgetxattr(fd, "system.posix_acl_access", NULL, 0) > 0;
}

/* Whether the new file could be made to differ from the old in nothing but its contents. */
static bool take_on_attributes(const struct replacement *replacement)
{
    struct stat old;

    /* The command of `run` may have removed it. */
    if (lstat(replacement->path, &old) != 0 && fstat(replacement->old_fd, &old) != 0)
        return false;
    if (!S_ISREG(old.st_mode) || old.st_nlink > 1)
        return false;
    if (has_acl(replacement->old_fd) || has_acl(replacement->fd))
        return false;
    return fchown(replacement->fd, old.st_uid, old.st_gid) == 0 &&
           fchmod(replacement->fd, old.st_mode & ACCESSPERMS) == 0;
}

static bool give_name(struct replacement *replacement)
{
    char source[32];

    (void)snprintf(source, sizeof source, "/proc/self/fd/%d", replacement->fd);
    choose_name(replacement);
    if (linkat(AT_FDCWD, source, AT_FDCWD, replacement->name.data, AT_SYMLINK_FOLLOW) == 0)
        return true;
    text_free(&replacement->name);
    return false;
}

static bool swap_in(struct replacement *replacement)
{
    if (!replacement->name.length && !give_name(replacement))
        return false;
    if (rename(replacement->name.data, replacement->path) != 0)
        return false;
    text_free(&replacement->name);
    return true;
}

static bool overwrite(const struct replacement *replacement)
{
    off_t size = lseek(replacement->fd, 0, SEEK_END);

    if (size > 0 && fallocate(replacement->old_fd, FALLOC_FL_KEEP_SIZE, 0, size) != 0 &&
        errno != EOPNOTSUPP)
        return false;
    for (off_t done = 0; done < size;)
        if (sendfile(replacement->old_fd, replacement->fd, &done, (size_t)(size - done)) <= 0)
            return false;
    return ftruncate(replacement->old_fd, size) == 0;
}

bool replacement_commit(struct replacement *replacement)
{
    /* Some file systems report a lack of room only now. */
    if (fdatasync(replacement->fd) != 0 && errno != EINVAL)
        return false;
    if (take_on_attributes(replacement) && swap_in(replacement))
        return true;
    return overwrite(replacement);
}

void replacement_close(struct replacement *replacement)
{
    if (replacement->name.length)
        (void)unlink(replacement->name.data);
    text_free(&replacement->name);
    close(replacement->fd);
}
