/*
 * churn SEED WORKERS job|name: workers come and go, fork and are killed, while resetters race on
 * two windows, readers look, and folds are killed half way. All of that is drawn from the seed.
 * Every call is written to a log in shared memory, and the windows are held against it.
 *
 * It prints, for each window, what it lacks and whether it said so, and ends with 1 after a fault.
 */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <telemetry/reader.h>
#include <telemetry/telemetry.h>

enum { WINDOWS = 2, WIDTH = 6, SHAPES = 3, RANKS = 3 };

enum figure {
    UNITS,
    UNITS_IN_STEP,
    SAMPLES,
    SAMPLES_NS,
    SAMPLES_IN_BUCKETS,
    LAUNCHES_OF_SHAPE,
    FIGURES = LAUNCHES_OF_SHAPE + SHAPES
};

static struct shared {
    uint64_t begun[FIGURES];
    uint64_t done[FIGURES];
    uint64_t reported[WINDOWS][FIGURES];
    uint64_t incomplete[WINDOWS];
    uint64_t most_folded;
    bool is_over;
} * shared;

static const char *const window_names[WINDOWS] = {"default", "per step"};
static const char *target;
static bool is_job;
static unsigned seed;

static unsigned draw(unsigned count)
{
    return (unsigned)rand_r(&seed) % count;
}

static _Noreturn void fail(const char *what, const char *detail)
{
    fprintf(stderr, "churn: %s: %s\n", what, detail);
    _exit(1);
}

static void add_all(uint64_t *sums, const uint64_t *figures)
{
    for (int i = 0; i < FIGURES; i++)
        __atomic_fetch_add(&sums[i], figures[i], __ATOMIC_SEQ_CST);
}

static void load_all(uint64_t *figures, const uint64_t *sums)
{
    for (int i = 0; i < FIGURES; i++)
        figures[i] = __atomic_load_n(&sums[i], __ATOMIC_SEQ_CST);
}

static bool is_over(void)
{
    return __atomic_load_n(&shared->is_over, __ATOMIC_SEQ_CST);
}

static pid_t fork_drawing_anew(void)
{
    unsigned own_seed = (unsigned)rand_r(&seed);
    pid_t pid = fork();

    if (pid < 0)
        fail("fork", "failed");
    if (pid == 0)
        seed = own_seed;
    return pid;
}

static void record_once(void)
{
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;
    uint64_t calls[FIGURES] = {0};
    uint64_t shape = draw(SHAPES);
    uint64_t outside = draw(100);

    options.by_span = true;
    calls[UNITS_IN_STEP] = draw(100);
    calls[UNITS] = calls[UNITS_IN_STEP] + outside;
    calls[SAMPLES] = calls[SAMPLES_IN_BUCKETS] = calls[LAUNCHES_OF_SHAPE + shape] = 1;
    calls[SAMPLES_NS] = draw(1 << draw(30));
    add_all(shared->begun, calls);

    telem_counter units = telem_counter_register("units", &options);
    telem_counter_add(units, outside);
    {
        TELEM_SPAN("step");
        telem_counter_add(units, calls[UNITS_IN_STEP]);
        telem_timer_record(telem_timer_register("wait", NULL), calls[SAMPLES_NS]);
        telem_kernel_launch(telem_kernel_register("k", NULL, (const char *[]){"n", NULL}, NULL),
                            &shape, 1, 10);
    }
    add_all(shared->done, calls);
}

static _Noreturn void work(void)
{
    pid_t child = 0;

    if (draw(2))
        setenv("TELEM_RANK", (const char *[RANKS]){"0", "1", "2"}[draw(RANKS)], 1);
    for (unsigned rounds = 1 + draw(4); rounds; rounds--) {
        record_once();
        if (!child && draw(16) == 0)
            child = fork_drawing_anew();
        usleep(draw(8) ? 0 : draw(8000));
    }
    if (child)
        waitpid(child, NULL, 0);
    if (draw(8) == 0)
        raise(SIGKILL);
    if (draw(8) == 0)
        _exit(0);
    exit(0);
}

static void read_figures(const telem_snapshot *snapshot, uint64_t *figures)
{
    const telem_metric *units = telem_snapshot_find(snapshot, TELEM_KIND_COUNTER, "units", NULL, 0);
    const telem_metric *wait = telem_snapshot_find(snapshot, TELEM_KIND_TIMER, "wait", NULL, 0);
    const telem_metric *kernel = telem_snapshot_find_kernel(snapshot, "k", NULL);

    memset(figures, 0, FIGURES * sizeof(*figures));
    figures[UNITS] = units ? units->value : 0;
    for (size_t i = 0; units && i < units->by_span_count; i++)
        figures[UNITS_IN_STEP] += units->by_span[i].depth == 1 ? units->by_span[i].value : 0;
    figures[SAMPLES] = wait ? wait->count : 0;
    figures[SAMPLES_NS] = wait ? wait->total_ns : 0;
    for (size_t i = 0; wait && i < wait->bucket_count; i++)
        figures[SAMPLES_IN_BUCKETS] += wait->buckets[i].count;
    for (size_t i = 0; kernel && i < kernel->by_shape_count; i++) {
        if (!kernel->by_shape[i].is_null)
            figures[LAUNCHES_OF_SHAPE + kernel->by_shape[i].shape[0].value] +=
                kernel->by_shape[i].count;
    }
}

/* Keeps the reader, as a follower does, or takes a new one, as a command does. */
static telem_reader *look_again(telem_reader *reader)
{
    telem_error error;

    if (reader && draw(4)) {
        if (draw(4) && telem_reader_refresh(reader, &error))
            fail("refresh", error.message);
        return reader;
    }
    telem_reader_close(reader);
    reader = telem_reader_attach(NULL, target, TELEM_ATTACH_EMPTY, &error);
    if (!reader)
        fail("attach", error.message);
    return reader;
}

static void reset(telem_reader *reader, unsigned window)
{
    uint64_t figures[FIGURES];
    telem_error error;
    telem_snapshot *snapshot =
        telem_snapshot_take(reader, window_names[window], TELEM_TAKE_FOR_RESET, &error);

    if (!snapshot || telem_snapshot_commit(snapshot, &error))
        fail("reset", error.message);
    read_figures(snapshot, figures);
    add_all(shared->reported[window], figures);
    __atomic_fetch_add(&shared->incomplete[window],
                       telem_snapshot_summary(snapshot)->incomplete_count, __ATOMIC_SEQ_CST);
    telem_snapshot_free(snapshot);
}

static void reset_afresh(void)
{
    telem_reader *reader = look_again(NULL);

    for (unsigned window = 0; window < WINDOWS; window++)
        reset(reader, window);
    telem_reader_close(reader);
}

static _Noreturn void keep_resetting(void)
{
    telem_reader *reader = NULL;

    while (!is_over()) {
        reader = look_again(reader);
        usleep(draw(4) ? 0 : draw(20000));
        reset(reader, draw(WINDOWS));
        usleep(draw(20000));
    }
    _exit(0);
}

/* A job's whole life lies between what was done before the look and what was begun after it. */
static void check_life(void)
{
    uint64_t done[FIGURES];
    uint64_t figures[FIGURES];
    uint64_t begun[FIGURES];
    telem_error error;

    load_all(done, shared->done);

    telem_reader *reader = look_again(NULL);
    telem_snapshot *snapshot = telem_snapshot_take(reader, NULL, 0, &error);
    if (!snapshot)
        fail("snapshot", error.message);
    load_all(begun, shared->begun);
    read_figures(snapshot, figures);
    for (int i = 0; i < FIGURES; i++) {
        if (figures[i] < done[i] || figures[i] > begun[i])
            fail("a snapshot", figures[i] < done[i] ? "is too low" : "is too high");
    }
    if (telem_snapshot_incomplete(snapshot, 0))
        fail("a snapshot is incomplete", telem_snapshot_incomplete(snapshot, 0)->name);
    shared->most_folded = telem_snapshot_summary(snapshot)->folded_processes;
    telem_snapshot_free(snapshot);
    telem_reader_close(reader);
}

static _Noreturn void keep_reading(void)
{
    telem_reader *reader = NULL;
    telem_error error;

    while (!is_over()) {
        reader = look_again(reader);
        usleep(draw(30000));

        telem_snapshot *window =
            telem_snapshot_take(reader, window_names[draw(WINDOWS)], 0, &error);
        if (!window)
            fail("a window", error.message);
        telem_snapshot_free(window);
        if (is_job)
            check_life();
    }
    _exit(0);
}

static _Noreturn void keep_killing_folds(void)
{
    while (is_job && !is_over()) {
        pid_t folder = fork_drawing_anew();

        if (folder == 0)
            _exit(telem_collect_garbage(NULL, NULL, NULL) < 0);
        usleep(draw(15000));
        kill(folder, SIGKILL);
        waitpid(folder, NULL, 0);
        usleep(draw(30000));
    }
    _exit(0);
}

static _Noreturn void keep_forking(long count)
{
    for (long i = 0; i < count + WIDTH; i++) {
        if (i >= WIDTH)
            wait(NULL);
        if (i < count && fork_drawing_anew() == 0)
            work();
    }
    _exit(0);
}

static void await(pid_t pid)
{
    int status;

    if (waitpid(pid, &status, 0) != pid || status != 0) {
        __atomic_store_n(&shared->is_over, true, __ATOMIC_SEQ_CST);
        fail("a process", "has failed");
    }
}

static void run(long workers)
{
    void (*const parts[])(void) = {keep_reading, keep_killing_folds, keep_resetting, keep_resetting,
                                   keep_resetting};
    pid_t pids[sizeof(parts) / sizeof(parts[0])];

    for (size_t i = 0; i < sizeof(parts) / sizeof(parts[0]); i++) {
        pids[i] = fork_drawing_anew();
        if (pids[i] == 0)
            parts[i]();
    }

    pid_t forker = fork_drawing_anew();
    if (forker == 0)
        keep_forking(workers);
    await(forker);
    __atomic_store_n(&shared->is_over, true, __ATOMIC_SEQ_CST);
    for (size_t i = 0; i < sizeof(parts) / sizeof(parts[0]); i++)
        await(pids[i]);
}

static void judge(unsigned window)
{
    const uint64_t *reported = shared->reported[window];
    bool is_whole = memcmp(reported, shared->done, sizeof(shared->done)) == 0;

    printf("%" PRIu64 " %" PRIu64 "\n", shared->done[UNITS] - reported[UNITS],
           shared->incomplete[window]);
    for (int i = 0; i < FIGURES; i++) {
        if (reported[i] > shared->done[i])
            fail(window_names[window], "has counted something twice");
    }
    if (!is_whole && !shared->incomplete[window])
        fail(window_names[window], "lacks something, and has not said so");
}

int main(int argc, char **argv)
{
    if (argc != 4)
        fail("usage", "churn SEED WORKERS job|name");
    seed = (unsigned)strtoul(argv[1], NULL, 10);
    is_job = strcmp(argv[3], "job") == 0;
    target = is_job ? "job:churn" : "name:churn";
    shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    telem_job *hold = is_job ? telem_job_hold(NULL, "churn", NULL) : NULL;
    setenv(is_job ? "TELEM_JOB" : "TELEM_NAME", "churn", 1);
    reset_afresh();
    run(strtol(argv[2], NULL, 10));
    reset_afresh();
    if (is_job)
        check_life();
    for (unsigned window = 0; window < WINDOWS; window++)
        judge(window);
    printf("%" PRIu64 "\n", shared->most_folded);
    telem_job_release(hold);
    return 0;
}
