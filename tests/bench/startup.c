/* A process's first record, which makes its segment, beside the whole run of /bin/true. */
#include <spawn.h>
#include <sys/wait.h>
#include <telemetry/reader.h>
#include <telemetry/telemetry.h>
#include <unistd.h>

#include "harness/bench.h"

enum { RESULT_FD = 9, ROUNDS = 201 };

static int results[2];

static int record_first(void)
{
    uint64_t start_ns = bench_now_ns();

    telem_counter_add(telem_counter_register("first", NULL), 7);

    double elapsed_us = (double)(bench_now_ns() - start_ns) / 1000;
    telem_snapshot *snapshot = bench_snapshot_self();
    const telem_metric *first = telem_snapshot_find(snapshot, TELEM_KIND_COUNTER, "first", NULL, 0);

    bench_check(first && first->value == 7, "the first record reads back");
    telem_snapshot_free(snapshot);
    return write(RESULT_FD, &elapsed_us, sizeof elapsed_us) != sizeof elapsed_us;
}

static void run(char *const *argv, char *const *environment)
{
    pid_t pid;
    int status;

    bench_check(posix_spawn(&pid, argv[0], NULL, NULL, argv, environment) == 0 &&
                    waitpid(pid, &status, 0) == pid && status == 0,
                "the child succeeds");
}

static double time_first_record(void *unused)
{
    double elapsed_us = 0;

    (void)unused;
    run((char *[]){"/proc/self/exe", "record", NULL}, environ);
    bench_check(read(results[0], &elapsed_us, sizeof elapsed_us) > 0, "the child reports");
    return elapsed_us;
}

static double time_true(void *unused)
{
    uint64_t start_ns = bench_now_ns();

    (void)unused;
    /* With no environment, since LD_LIBRARY_PATH would slow it down. */
    run((char *[]){"/bin/true", NULL}, (char *[]){NULL});
    return (double)(bench_now_ns() - start_ns) / 1000;
}

int main(int argc, char **argv)
{
    struct bench_case cases[] = {{"first record", time_first_record, NULL},
                                 {"/bin/true", time_true, NULL}};

    (void)argv;
    if (argc > 1)
        return record_first();
    bench_check(pipe(results) == 0 && dup2(results[1], RESULT_FD) >= 0, "there is a pipe");
    bench_measure(cases, BENCH_COUNT(cases), "us", ROUNDS);
    bench_within(cases[0].name, cases[1].name, 1);
    return 0;
}
