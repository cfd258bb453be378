#include <dlfcn.h>
#include <stdlib.h>
#include <sys/mount.h>

#include <telemetry/phase.h>

#include "own.h"

RECORD_SUITE(clock);

static __thread size_t monotonic_reads;

/* Takes the place of libc's, also for the library. */
__attribute__((visibility("default"))) int
clock_gettime(clockid_t id, struct timespec *now) /* NOLINT(*-parameter-name) */
{
    static int (*real)(clockid_t, struct timespec *);

    if (!real)
        real = (int (*)(clockid_t, struct timespec *))dlsym(RTLD_NEXT, "clock_gettime");
    monotonic_reads += id == CLOCK_MONOTONIC;
    return real(id, now);
}

/* The furthest that a span's start lay outside two readings of CLOCK_MONOTONIC around it. */
static uint64_t worst_error_ns(void)
{
    telem_timer timer = telem_timer_register("step", NULL);
    uint64_t worst = 0;
    uint64_t previous = 0;
    bool went_back = false;

    /* Long enough for the rate to be measured anew. */
    for (uint64_t end = support_now_ns() + 1200000000, after = 0; after < end;) {
        uint64_t before = support_now_ns();
        telem_span span = telem_span_begin(timer);

        after = support_now_ns();
        if (span.start_ns + worst < before)
            worst = before - span.start_ns;
        if (span.start_ns > after + worst)
            worst = span.start_ns - after;
        went_back |= span.start_ns < previous;
        previous = span.start_ns;
        telem_span_end(&span);
    }
    cr_assert_not(went_back);
    return worst;
}

Test(clock, follows_the_monotonic_clock_and_never_goes_back)
{
    cr_assert_leq(worst_error_ns(), 5000);
}

Test(clock, is_the_monotonic_clock_itself_where_the_kernel_distrusts_the_counter)
{
    const char *source = support_scratch("source");
    FILE *file = fopen(source, "w");

    cr_assert(file && fputs("hpet\n", file) >= 0 && fclose(file) == 0);
    support_small_tmpfs(1 << 20);
    if (mount(source, "/sys/devices/system/clocksource/clocksource0/current_clocksource", NULL,
              MS_BIND, NULL) != 0)
        cr_skip_test("the kernel's clock source cannot be covered here");
    cr_assert_eq(worst_error_ns(), 0);

    /* Every span must now ask the real clock, at both ends. */
    size_t before = monotonic_reads;

    for (int i = 0; i < 1000; i++) {
        TELEM_SPAN("step");
    }
    cr_assert_eq(monotonic_reads - before, 2000);
}

Test(clock, is_not_read_with_recording_off)
{
    telem_observer nobody = {NULL, NULL};
    size_t before = monotonic_reads;

    setenv("TELEM_OFF", "1", 1);
    cr_assert_eq(telem_phase_record(nobody, "compile", telem_phase_start(nobody)), 0);
    {
        TELEM_SPAN("step");
        telem_mark_instant("now");
    }
    cr_assert_eq(monotonic_reads, before);
}

Test(clock, a_launch_starts_its_duration_before_the_call)
{
    enum { DURATION_NS = 1000000000, SLACK_NS = 1000000 };
    telem_kernel kernel = telem_kernel_register("k", NULL, SUPPORT_ARGV("called_ns"), NULL);

    /* So many that the ring keeps none from before the clock knew its rate. */
    for (int i = 0; i < 100000; i++)
        telem_kernel_launch(kernel, (uint64_t[]){telem_now_ns()}, 1, DURATION_NS);

    uint64_t end_ns = telem_now_ns();
    const telem_snapshot *snapshot = own_snapshot(0);

    cr_assert_geq(own_summary()->launch_count, 1024);
    for (size_t i = 0; i < own_summary()->launch_count; i++) {
        const telem_launch_record *launch = telem_snapshot_launch(snapshot, i);

        cr_assert_geq(launch->time_ns + DURATION_NS + SLACK_NS, launch->shape[0].value);
        cr_assert_leq(launch->time_ns + DURATION_NS, end_ns + SLACK_NS);
    }
}
