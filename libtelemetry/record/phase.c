#include <telemetry/phase.h>

#include "registry.h"
#include "spans.h"
#include "start.h"

static int report(telem_observer observer, const char *phase, uint64_t start_ns,
                  uint64_t elapsed_ns)
{
    struct process *process = process_running();
    uint32_t timer = process ? registry_metric(process, SHM_TIMER, phase, NULL) : 0;

    if (timer)
        spans_record(process, timer, start_ns, elapsed_ns);
    else if (process)
        process_drop_sample(process);
    return observer.observe && phase ? observer.observe(observer.context, phase, elapsed_ns) : 0;
}

static bool is_watched(telem_observer observer)
{
    return process_running() || observer.observe;
}

uint64_t telem_phase_start(telem_observer observer)
{
    return is_watched(observer) ? thread_now_ns() : 0;
}

int telem_phase_record(telem_observer observer, const char *phase, uint64_t start_ns)
{
    if (!is_watched(observer))
        return 0;

    uint64_t now_ns = thread_now_ns();
    uint64_t elapsed_ns = clock_since(start_ns, now_ns);

    return report(observer, phase, now_ns - elapsed_ns, elapsed_ns);
}

int telem_phase_record_elapsed(telem_observer observer, const char *phase, uint64_t elapsed_ns)
{
    return is_watched(observer) ? report(observer, phase, TELEM_UNKNOWN, elapsed_ns) : 0;
}
