#include <errno.h>
#include <ftw.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "internal.h"
#include "support.h"

static char root[] = "/dev/shm/telem-test-XXXXXX";
static const char *directory;

static const char *join(const char *folder, const char *name)
{
    char *path;

    return support_own(asprintf(&path, "%s/%s", folder, name) < 0 ? NULL : path);
}

static void clear_telem_variables(void)
{
    for (char **entry = environ; *entry;) {
        if (strncmp(*entry, "TELEM_", 6) == 0 && strncmp(*entry, "TELEM_SOAK=", 11) != 0) {
            unsetenv(support_own(strndup(*entry, strcspn(*entry, "="))));
            entry = environ;
        } else {
            entry++;
        }
    }
}

void support_setup(void)
{
    clear_telem_variables();
    cr_assert_not_null(mkdtemp(root), "%s: %s", root, strerror(errno));
    directory = join(root, "segments");
    cr_assert_eq(mkdir(directory, 0700), 0);
    setenv("TELEM_DIR", directory, 1);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

void support_teardown(void)
{
    support_kill_children();
    if (directory) {
        umount2(directory, MNT_DETACH);
        chmod(directory, 0700);
        nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
        directory = NULL;
    }
    support_free_owned();
}

const char *support_dir(void)
{
    cr_assert_not_null(directory, "the suite needs .init = support_setup");
    return directory;
}

const char *support_scratch(const char *name)
{
    cr_assert_not_null(directory, "the suite needs .init = support_setup");
    return join(root, name);
}

void support_small_tmpfs(size_t bytes)
{
    char options[64];

    snprintf(options, sizeof options, "size=%zu,mode=0700", bytes);
    if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
        mount("tmpfs", support_dir(), "tmpfs", 0, options)) {
        support_teardown();
        cr_skip_test("mounting a tmpfs needs root");
    }
}

const char *support_telem(void)
{
    return BUILD_DIR "/tools/telem/telem";
}

const char *support_program(const char *name)
{
    return join(BUILD_DIR "/tests", name);
}
