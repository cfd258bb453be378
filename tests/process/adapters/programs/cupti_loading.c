/* cupti-loading-scenes LIBRARY: another thread loads the library while the adapter redirects. */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "driver.h"

_Atomic bool slow_guest_is_relocating;

static char *path;
static pthread_t loader;

static void *load(void *library)
{
    return dlopen(library, RTLD_NOW);
}

/* The adapter looks this symbol up last, just before it changes it. */
int dladdr1(const void *address, Dl_info *info, void **extra_info, int flags)
{
    int found =
        ((__typeof__(dladdr1) *)dlsym(RTLD_NEXT, "dladdr1"))(address, info, extra_info, flags);

    if (address == (void *)cuptiActivityDisable && pthread_create(&loader, NULL, load, path) == 0)
        while (!slow_guest_is_relocating)
            sched_yield();
    return found;
}

int main(int argc, char **argv)
{
    void *library = NULL;

    path = argv[argc - 1];
    driver_init();
    if (!slow_guest_is_relocating || pthread_join(loader, &library) != 0 || !library)
        abort();
    return ((CUptiResult(*)(void))dlsym(library, "slow_guest_disable"))();
}
