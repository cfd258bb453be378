/* A producer of 100 metrics, alone and while another process resets them 1,000 times a second. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "recording.h"

enum { COUNTERS = 80, TIMERS = 20, PERIOD_NS = 1000000, ROUNDS = 61 };

static telem_counter counters[COUNTERS];
static telem_timer timers[TIMERS];
static int reader_socket;

static void loop_metrics(uint64_t count)
{
    REPEAT (turn, count) {
        REPEAT (i, COUNTERS)
            telem_counter_add(counters[i], 1);
        /* Each timer's samples span a factor of 2, as those of one repeated step do. */
        REPEAT (i, TIMERS)
            telem_timer_record(timers[i], 1000 + durations[(turn + i) % DURATION_COUNT] % 1000);
    }
}

/* What the reader has done since the start. */
struct tally {
    uint64_t resets;
    uint64_t watched_ns;
    uint64_t samples; /* of all metrics, in all windows */
};

static void reset(telem_reader *reader, struct tally *tally)
{
    telem_error error;
    telem_snapshot *snapshot =
        telem_snapshot_take(reader, TELEM_DEFAULT_WINDOW, TELEM_TAKE_FOR_RESET, &error);
    const telem_metric *metric;

    bench_check(snapshot && telem_snapshot_commit(snapshot, &error) == 0, error.message);
    for (size_t i = 0; (metric = telem_snapshot_metric(snapshot, i)); i++)
        tally->samples += metric->kind == TELEM_KIND_COUNTER ? metric->value : metric->count;
    telem_snapshot_free(snapshot);
    tally->resets++;
}

static void reset_until_told(telem_reader *reader, int socket, struct tally *tally)
{
    struct itimerspec period = {{0, PERIOD_NS}, {0, PERIOD_NS}};
    int ticker = timerfd_create(CLOCK_MONOTONIC, 0);
    struct pollfd told = {.fd = socket, .events = POLLIN};
    uint64_t start_ns = bench_now_ns();
    uint64_t ticks;
    bool last;

    bench_check(timerfd_settime(ticker, 0, &period, NULL) == 0, "the ticker starts");
    do {
        bench_check(read(ticker, &ticks, sizeof ticks) > 0, "the ticker ticks");
        last = poll(&told, 1, 0) != 0;
        reset(reader, tally);
    } while (!last);
    tally->watched_ns += bench_now_ns() - start_ns;
    close(ticker);
}

/* Bytes on the socket start and stop the reader in turn; it answers each with its tally. */
static void serve_as_reader(int socket)
{
    struct tally tally = {0};
    telem_error error;
    char target[32];
    char byte;

    pin_to_processor(1);
    snprintf(target, sizeof target, "pid:%d", getppid());
    telem_reader *reader = telem_reader_attach(NULL, target, 0, &error);
    bench_check(reader, error.message);
    for (bool start = true; read(socket, &byte, 1) == 1; start = !start) {
        bench_check(write(socket, &tally, sizeof tally) > 0, "the producer listens");
        if (start)
            reset_until_told(reader, socket, &tally);
    }
    _exit(0);
}

static struct tally toggle_reader(void)
{
    struct tally tally = {0};

    bench_check(write(reader_socket, "", 1) == 1 &&
                    read(reader_socket, &tally, sizeof tally) == sizeof tally,
                "the reader answers");
    return tally;
}

static double time_watched(void *workload)
{
    struct tally before = toggle_reader();
    double elapsed_ns = time_workload(workload);
    struct tally after = toggle_reader();

    bench_figure("time between resets",
                 (double)(after.watched_ns - before.watched_ns) / 1e6 /
                     (double)(after.resets - before.resets),
                 "ms");
    return elapsed_ns;
}

static void start_reader(void)
{
    int ends[2];

    bench_check(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0, "there is a socket pair");
    pid_t pid = fork();
    bench_check(pid >= 0, "the reader starts");
    close(ends[pid == 0 ? 0 : 1]);
    if (pid == 0)
        serve_as_reader(ends[1]);
    reader_socket = ends[0];
}

void measure_watched(void)
{
    struct workload load = {NULL, loop_metrics, 250000, 1, 0};
    struct bench_case cases[] = {{"100 metrics", time_workload, &load},
                                 {"100 metrics, being reset", time_watched, &load}};
    char name[32];

    for (int i = 0; i < COUNTERS + TIMERS; i++) {
        snprintf(name, sizeof name, "metric_%d", i);
        if (i < COUNTERS)
            counters[i] = telem_counter_register(name, NULL);
        else
            timers[i - COUNTERS] = telem_timer_register(name, NULL);
    }
    start_reader();
    bench_measure(cases, BENCH_COUNT(cases), "ns", ROUNDS);
    toggle_reader();
    bench_check(toggle_reader().samples == load.calls * (COUNTERS + TIMERS), "the windows add up");
    close(reader_socket);
    wait(NULL);

    bench_within(cases[1].name, cases[0].name, 1.03);
    bench_under("time between resets", 1.05);
}
