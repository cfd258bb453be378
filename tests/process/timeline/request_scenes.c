/* Work that moves between threads. */
#include <unistd.h>

#include "scenes.h"

static telem_span begin_in(const telem_span *parent, const char *name)
{
    telem_entry entry = telem_context_enter(telem_span_context(parent));
    telem_span span = begin_span(name, TELEM_SPAN_ASYNC);

    telem_context_leave(entry);
    return span;
}

static void *compute(void *phase)
{
    telem_entry entry = telem_context_enter(telem_span_context(phase));

    {
        TELEM_SPAN("compute");
        telem_kernel_launch_named("gemm", "f16", NULL, 0, NULL, 0, 100);
    }
    telem_context_leave(entry);
    return NULL;
}

/* NUMBER requests are in flight, and the first is stuck in its second phase. */
void scene_requests(void)
{
    telem_span connection = begin_span("connection", TELEM_SPAN_DETACHED);

    for (uint64_t i = 0; i < scene_number; i++) {
        telem_span request = begin_span("request", TELEM_SPAN_ASYNC);
        telem_span prefill = begin_in(&request, "prefill");

        run_on_thread(compute, &prefill);
        EXPECT(telem_span_end(&prefill));
        begin_in(&request, i == 0 ? "decode" : "queue");
    }
    pause_for_test();
    EXPECT(telem_span_end(&connection));
}

/* Three fetches overlap, and then their request works alone. */
void scene_gather(void)
{
    telem_span request = begin_span("request", TELEM_SPAN_ASYNC);
    telem_span fetches[3];

    for (size_t i = 0; i < COUNT(fetches); i++)
        fetches[i] = begin_in(&request, "fetch");
    usleep(20000);
    for (size_t i = 0; i < COUNT(fetches); i++)
        EXPECT(telem_span_end(&fetches[i]));
    usleep(5000);
    EXPECT(telem_span_end(&request));
}
