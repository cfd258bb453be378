/* The producer for timeline.py: `timeline SPANS [PER_SECOND]`. Paced, it first waits for a line. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <telemetry/telemetry.h>

enum { BURST = 1000, NS_PER_SECOND = 1000000000 };

static void burst(void)
{
    TELEM_SPAN("burst");
    for (int i = 1; i < BURST; i++) {
        TELEM_SPAN("item");
    }
}

static void sleep_until(uint64_t time_ns)
{
    struct timespec until = {(time_t)(time_ns / NS_PER_SECOND), (long)(time_ns % NS_PER_SECOND)};

    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

int main(int argc, char **argv)
{
    uint64_t spans = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;
    uint64_t per_second = argc > 2 ? strtoull(argv[2], NULL, 10) : 0;

    if (telem_init(NULL, NULL) != 0)
        return 1;
    if (per_second && (puts("ready") < 0 || fflush(stdout) != 0 || getchar() == EOF))
        return 1;

    uint64_t start_ns = telem_now_ns();
    for (uint64_t done = 0; done < spans; done += BURST) {
        if (per_second)
            sleep_until(start_ns + done * NS_PER_SECOND / per_second);
        burst();
    }
    printf("%.0f\n", (double)spans * NS_PER_SECOND / (double)(telem_now_ns() - start_ns));
    return 0;
}
