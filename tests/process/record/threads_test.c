#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "own.h"

RECORD_SUITE(threads);

static telem_counter items;
static telem_timer step;
static pthread_barrier_t everyone;

static void register_both(void)
{
    items = telem_counter_register("items", NULL);
    step = telem_timer_register("step", NULL);
}

static void *record_once(void *barrier)
{
    telem_counter_add(items, 3);
    telem_timer_record(step, 7);
    if (barrier)
        pthread_barrier_wait(barrier);
    return NULL;
}

Test(threads, short_threads_stay_exact_and_take_no_more_memory)
{
    register_both();
    own_run_threads(1, record_once, NULL);
    own_snapshot(0);

    uint64_t used = own_process()->used_bytes;

    for (uint64_t ended = 2; ended <= 10000; ended++) {
        own_run_threads(1, record_once, NULL);
        if (ended % 100 == 0) {
            own_snapshot(0);
            cr_assert_eq(own_counter("items"), 3 * ended);
        }
    }
    cr_assert_eq(own_metric(TELEM_KIND_TIMER, "step")->total_ns, 70000);
    cr_assert_eq(own_process()->used_bytes, used);
}

static void record_at_once(unsigned threads)
{
    register_both();
    pthread_barrier_init(&everyone, NULL, threads);
    own_run_threads(threads, record_once, &everyone);
    own_snapshot(0);
    cr_assert_eq(own_counter("items"), 3 * threads);
}

Test(threads, the_defaults_hold_1024_at_once)
{
    record_at_once(1024);
    cr_assert_eq(own_metric(TELEM_KIND_TIMER, "step")->count, 1024);
    cr_assert_eq(own_summary()->error_count, 0);
}

Test(threads, beyond_the_lanes_counters_stay_exact_and_samples_are_counted_as_dropped)
{
    setenv("TELEM_MAX_THREADS", "4", 1);
    record_at_once(20);
    cr_assert_eq(own_metric(TELEM_KIND_TIMER, "step")->count, 4);
    cr_assert_eq(own_summary()->dropped_samples, 16);
    cr_assert_eq(own_errors("too_many_threads"), 16);
}

static pthread_key_t late_key;

/* Runs in two rounds of destructors; the lane is gone in the second. */
static void record_late(void *round)
{
    record_once(NULL);
    if (round == &late_key)
        pthread_setspecific(late_key, &items);
}

static void *record_then_end(void *value)
{
    record_once(NULL);
    pthread_key_create(&late_key, record_late);
    pthread_setspecific(late_key, value);
    return NULL;
}

Test(threads, a_counter_counts_after_the_threads_lane_is_gone)
{
    register_both();
    own_run_threads(1, record_then_end, &late_key);
    own_snapshot(0);
    cr_assert_eq(own_counter("items"), 9);
    cr_assert_eq(own_metric(TELEM_KIND_TIMER, "step")->count, 2);
    cr_assert_eq(own_summary()->dropped_samples, 1);
}

static void *add_half(void *barrier)
{
    telem_counter_add(items, UINT64_MAX / 2);
    pthread_barrier_wait(barrier);
    return NULL;
}

Test(threads, a_saturating_counter_sticks_across_cells_and_the_fallback)
{
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;

    options.saturating = true;
    setenv("TELEM_MAX_THREADS", "2", 1);
    items = telem_counter_register("items", &options);
    pthread_barrier_init(&everyone, NULL, 6);
    own_run_threads(6, add_half, &everyone);
    for (int i = 0; i < 3; i++)
        telem_counter_add(items, UINT64_MAX / 2);
    own_snapshot(0);
    cr_assert_eq(own_counter("items"), UINT64_MAX);
}

Test(threads, the_fallback_saturates_by_itself)
{
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;

    options.saturating = true;
    setenv("TELEM_MAX_THREADS", "1", 1);
    items = telem_counter_register("items", &options);
    telem_counter_add(items, 1);
    pthread_barrier_init(&everyone, NULL, 3);
    own_run_threads(3, add_half, &everyone);
    own_snapshot(0);
    cr_assert_eq(own_errors("too_many_threads"), 3);
    cr_assert_eq(own_counter("items"), UINT64_MAX);
}

static void *end_in_mid_work(void *unused)
{
    telem_thread_name(0, "loader");
    telem_kernel_submitted(telem_kernel_register("copy", NULL, NULL, NULL));
    telem_span_begin(step);
    return unused;
}

Test(threads, a_lanes_next_owner_inherits_no_name_kernel_or_open_span)
{
    register_both();
    own_run_threads(1, end_in_mid_work, NULL);
    prctl(PR_SET_NAME, "heir");
    telem_counter_add(items, 1);

    const telem_thread *heir = telem_snapshot_thread(own_snapshot(0), 0);

    cr_assert_eq(own_summary()->thread_count, 1);
    cr_assert_str_eq(heir->name, "heir");
    cr_assert_null(heir->last_kernel);
    cr_assert_eq(own_summary()->open_span_count, 0);
}

static volatile sig_atomic_t signals_seen;

static void add_in_handler(int number)
{
    (void)number;
    telem_counter_add(items, 1);
    signals_seen = signals_seen + 1;
}

Test(threads, a_signal_handler_adds_without_losing_an_increment)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1};
    struct itimerspec often = {{0, 50000}, {0, 50000}};
    timer_t timer;
    uint64_t added = 1;

    register_both();
    telem_counter_add(items, 1);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = add_in_handler}, NULL);
    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    cr_assert_eq(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
    timer_settime(timer, 0, &often, NULL);
    for (; signals_seen < 2000; added++)
        telem_counter_add(items, 1);
    signal(SIGUSR1, SIG_IGN);
    timer_delete(timer);
    own_snapshot(0);
    cr_assert_eq(own_counter("items"), added + (uint64_t)signals_seen);
}

static void record_everything(void)
{
    TELEM_SPAN("outer");
    telem_span mark = telem_mark_begin("plan turn 7", 0);

    register_both();
    record_once(NULL);
    telem_gauge_add(telem_gauge_register("depth", NULL), 1);
    telem_kernel_launch_named("copy", NULL, (telem_value[]){{"n", 4}}, 1, NULL, 0, 10);
    telem_span_end(&mark);
}

Test(threads, first_uses_preserve_errno)
{
    errno = EDOM;
    record_everything();
    cr_assert_eq(errno, EDOM);
}

#define ALLOW(call)                                                                                \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

/* clock_gettime is a system call only on machines whose clock source the vDSO cannot read. */
static bool forbid_system_calls(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        ALLOW(SYS_exit_group),
        ALLOW(SYS_clock_gettime),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};

    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

Test(threads, after_first_uses_recording_makes_no_system_call)
{
    pid_t child = fork();

    if (child == 0) {
        /* Enough for the rings to reach their full size. */
        for (int i = 0; i < 1000; i++)
            record_everything();
        for (int power = 0; power < 64; power++)
            telem_timer_record(telem_timer_register("outer", NULL), (UINT64_C(1) << power) - 1);
        if (!forbid_system_calls())
            _exit(77);
        for (int i = 0; i < 100000; i++)
            record_everything();
        syscall(SYS_exit_group, 0);
    }

    int status = own_wait(child);

    if (status == 77)
        cr_skip_test("seccomp filters are not permitted here");
    cr_assert_eq(status, 0);
    own_snapshot(child);
    cr_assert_eq(own_counter("items"), 303000);
}

Test(threads, the_default_rings_and_stack_hold_what_is_promised)
{
    const char *const *keys = SUPPORT_ARGV("a", "b", "c");
    telem_kernel kernel = telem_kernel_register("k", NULL, keys, keys);
    telem_launch launch = TELEM_LAUNCH_INIT;

    register_both();
    launch.values = (uint64_t[]){1, 2, 3, 4, 5, 6};
    launch.value_count = 6;
    launch.device = 0;
    for (int i = 0; i < 30000; i++) {
        telem_span span = telem_span_begin(step);

        telem_kernel_record(kernel, &launch);
        telem_span_end(&span);
    }
    for (int i = 0; i < 65; i++)
        telem_span_begin(step);
    own_snapshot(0);
    cr_assert_geq(own_summary()->launch_count, 1024);
    cr_assert_eq(own_summary()->launch_count + own_summary()->dropped_launches, 30000);
    cr_assert_eq(own_summary()->open_span_count, 65);
    cr_assert(telem_snapshot_open_span(own_snapshot(0), 64)->detached);
    cr_assert_eq(own_errors("span_too_deep"), 1);

    telem_reader *reader = telem_reader_attach_self(NULL);
    telem_cursor *cursor = telem_cursor_open(reader, NULL);
    size_t spans = 0;

    cr_assert_eq(telem_cursor_poll(cursor, NULL), 1);
    for (const telem_record *record; (record = telem_cursor_next(cursor));)
        spans += record->type == TELEM_RECORD_SPAN;
    cr_assert_geq(spans, 8192);
    telem_cursor_close(cursor);
    telem_reader_close(reader);
}

Test(threads, overlapping_marks_do_not_use_up_the_stack)
{
    char label[32];
    telem_span outer = telem_mark_begin("the outermost", 0);
    telem_span previous = telem_mark_begin("turn 0", 0);

    for (int turn = 1; turn <= 1000; turn++) {
        snprintf(label, sizeof label, "turn %d", turn);

        telem_span next = telem_mark_begin(label, 0);

        cr_assert(telem_span_end(&previous));
        previous = next;

        const telem_snapshot *snapshot = own_snapshot(0);

        cr_assert_eq(own_summary()->open_span_count, 2);
        cr_assert_str_eq(telem_snapshot_open_span(snapshot, 0)->name, "the outermost");
        cr_assert_str_eq(telem_snapshot_open_span(snapshot, 1)->name, label);
    }
    cr_assert(telem_span_end(&outer));
    cr_assert_eq(own_summary()->error_count, 0);
}
