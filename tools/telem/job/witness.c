#include "job/witness.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/clock.h"

/* The launcher signals one process after another, and either may come first. */
#define EARLIER_NS NS_PER_SECOND
#define LATER_NS (NS_PER_SECOND / 10)
#define POLL_NS (NS_PER_SECOND / 200)

/* By signal: when the witness last got it, or 0. */
static _Atomic uint64_t *seen_ns;

void witness_prepare(void)
{
    void *shared = mmap(NULL, NSIG * sizeof(*seen_ns), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    seen_ns = shared == MAP_FAILED ? NULL : shared;
}

void witness_note(int number)
{
    if (seen_ns)
        atomic_store(&seen_ns[number], clock_now_ns());
}

bool witness_has_seen(int number)
{
    const struct timespec pause = clock_timespec(POLL_NS);
    uint64_t asked_ns = clock_now_ns();

    if (!seen_ns)
        return false;
    do {
        uint64_t noted_ns = atomic_exchange(&seen_ns[number], 0);

        if (noted_ns && noted_ns + EARLIER_NS > asked_ns)
            return true;
        nanosleep(&pause, NULL);
    } while (clock_now_ns() < asked_ns + LATER_NS);
    return false;
}
