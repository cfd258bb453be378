/* A library that is bound to CUPTI as it is loaded, and then takes long to finish relocating. */
#include <stdbool.h>
#include <time.h>

#include <cupti.h>

extern _Atomic bool slow_guest_is_relocating;

CUptiResult slow_guest_disable(void);

static int nothing(void)
{
    return 0;
}

/* The linker stores the result on the page that holds the slot of cuptiActivityDisable(). */
__attribute__((used, no_sanitize("address", "undefined"))) static int (*resolve(void))(void)
{
    slow_guest_is_relocating = true;
    nanosleep(&(struct timespec){.tv_nsec = 300000000}, NULL);
    return nothing;
}

static int resolved(void) __attribute__((ifunc("resolve")));

CUptiResult slow_guest_disable(void)
{
    resolved();
    return cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}
