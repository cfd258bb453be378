#include "sandbox.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ANY = -1 };

static const struct denial {
    const char *name;
    unsigned call;
    int third_argument;
    unsigned error;
} denials[] = {
    {"wipeonfork", SYS_madvise, MADV_WIPEONFORK, EINVAL},
    {"dontfork", SYS_madvise, MADV_DONTFORK, EINVAL},
    {"populate", SYS_madvise, POPULATE_WRITE, EINVAL},
    {"seek-hole", SYS_lseek, SEEK_HOLE, EINVAL},
    {"madvise", SYS_madvise, ANY, EPERM},
    {"mremap", SYS_mremap, ANY, EPERM},
    {"fallocate", SYS_fallocate, ANY, EPERM},
    {"ftruncate", SYS_ftruncate, ANY, EPERM},
    {"getrandom", SYS_getrandom, ANY, EPERM},
    {"statfs", SYS_statfs, ANY, EPERM},
};

static bool install(const struct denial *denial)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, denial->call, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)denial->third_argument, 0,
                 denial->third_argument != ANY),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | denial->error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};

    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

bool sandbox_deny(const char *what)
{
    for (size_t i = 0; i < sizeof denials / sizeof *denials; i++) {
        if (strcmp(what, denials[i].name) == 0)
            return install(&denials[i]);
    }
    return false;
}
