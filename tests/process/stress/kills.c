/*
 * kills ROUNDS: each round stops and kills a producer and a resetter, at random moments. Whenever
 * the producer is still, nothing may be torn, and the windows must add up to what it had recorded.
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

enum { WRITERS = 2, RESETTERS = 2, MOST_WINDOWS = 1 << 16, MOST_PAUSE_US = 500 };

/* What the processes tell the judge, by another way than the library. */
struct ledger {
    atomic_ulong steps[WRITERS]; /* finished */
    atomic_ulong reports;
    struct tally windows[MOST_WINDOWS]; /* the last report of each sequence number */
};

static struct ledger *ledger;
static unsigned long stops, kills, uncommitted;

static void *write_steps(void *steps)
{
    for (uint64_t number = 0;; ++*(atomic_ulong *)steps)
        workload_step(number++);
    return NULL;
}

static pid_t start_producer(void)
{
    pid_t pid = stress_fork();
    pthread_t thread;

    if (pid)
        return pid;
    for (int i = 1; i < WRITERS; i++)
        REQUIRE(pthread_create(&thread, NULL, write_steps, &ledger->steps[i]) == 0);
    write_steps(&ledger->steps[0]);
    return 0;
}

static uint64_t sequence_of(const telem_snapshot *snapshot)
{
    return telem_snapshot_process(snapshot, 0)->window_sequence;
}

static pid_t start_resetter(pid_t producer)
{
    pid_t pid = stress_fork();

    if (pid)
        return pid;
    for (telem_reader *reader = stress_attach(producer);;) {
        telem_snapshot *window =
            telem_snapshot_take(reader, TELEM_DEFAULT_WINDOW, TELEM_TAKE_FOR_RESET, &stress_error);

        REQUIRE(window || stress_error.code == -ETIMEDOUT);
        if (window && sequence_of(window) < MOST_WINDOWS) {
            ledger->windows[sequence_of(window)] = workload_tally(window);
            ledger->reports++;
            REQUIRE(telem_snapshot_commit(window, &stress_error) == 0);
        }
        telem_snapshot_free(window);
    }
}

static void strike(pid_t pid, int signal)
{
    int status;

    usleep((unsigned)rand() % MOST_PAUSE_US);
    REQUIRE(kill(pid, signal) == 0 && waitpid(pid, &status, WUNTRACED) == pid);
    REQUIRE(signal == SIGSTOP ? WIFSTOPPED(status)
                              : WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    ++*(signal == SIGSTOP ? &stops : &kills);
}

/* The producer is stopped or dead, and each thread has at most one step half done. */
static uint64_t judge(telem_reader *reader, telem_state state)
{
    telem_snapshot *life = telem_snapshot_take(reader, NULL, 0, &stress_error);
    struct tally recorded = workload_tally(life);
    telem_snapshot *window = telem_snapshot_take(reader, TELEM_DEFAULT_WINDOW, 0, &stress_error);
    struct tally sum = workload_tally(window);
    uint64_t sequence = sequence_of(window);
    telem_cursor *cursor = telem_cursor_open(reader, &stress_error);
    uint64_t steps = 0;

    for (int i = 0; i < WRITERS; i++)
        steps += ledger->steps[i];
    tally_require(recorded, steps, steps + WRITERS);
    for (uint64_t i = 0; i < sequence; i++)
        tally_add(&sum, ledger->windows[i]);
    REQUIRE(memcmp(&sum, &recorded, sizeof(sum)) == 0);
    REQUIRE(telem_snapshot_process(life, 0)->state == state);
    REQUIRE(workload_follow(cursor) > 0 || steps == 0);
    telem_cursor_close(cursor);
    telem_snapshot_free(window);
    telem_snapshot_free(life);
    return sequence;
}

static void await_a_report(void)
{
    for (unsigned long reports = ledger->reports; ledger->reports == reports; usleep(50)) {
        bool no_child_has_crashed = waitpid(-1, NULL, WNOHANG) == 0;

        REQUIRE(no_child_has_crashed);
    }
}

static void kill_at_work(void)
{
    pid_t producer = start_producer();
    pid_t resetters[RESETTERS];

    for (int i = 0; i < RESETTERS; i++)
        resetters[i] = start_resetter(producer);

    telem_reader *reader = stress_attach(producer);

    await_a_report();
    strike(resetters[0], SIGSTOP);
    strike(producer, SIGSTOP);
    judge(reader, TELEM_STATE_RUNNING);
    REQUIRE(telem_reader_reset(reader, "another", &stress_error) == 0);
    REQUIRE(kill(producer, SIGCONT) == 0 && kill(resetters[0], SIGCONT) == 0);
    strike(resetters[0], SIGKILL);
    await_a_report();
    strike(resetters[1], SIGKILL);
    strike(producer, SIGKILL);
    uncommitted += ledger->reports - judge(reader, TELEM_STATE_DEAD);
    REQUIRE(telem_reader_reset(reader, TELEM_DEFAULT_WINDOW, &stress_error) == 0);
    telem_reader_close(reader);
}

/* A producer killed as it starts leaves a sound segment, or none that readers see. */
static void kill_at_start(void)
{
    strike(start_producer(), SIGKILL);

    telem_reader *reader = telem_reader_attach(NULL, NULL, TELEM_ATTACH_EMPTY, &stress_error);

    REQUIRE(reader && !telem_reader_remark(reader, 0));
    if (telem_reader_process(reader, 0))
        judge(reader, TELEM_STATE_DEAD);
    else
        REQUIRE(ledger->steps[0] == 0);
    telem_reader_close(reader);
}

static void play(void (*scene)(void))
{
    alarm(HANG_SECONDS);
    ledger = stress_share(sizeof(*ledger));
    scene();
    munmap(ledger, sizeof(*ledger));
    REQUIRE(telem_collect_garbage(NULL, NULL, &stress_error) >= 0);
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    for (int rounds = atoi(argv[1]); rounds > 0; rounds--) {
        play(kill_at_work);
        play(kill_at_start);
    }
    printf("%lu kills, %lu stops, %lu reports that were never committed\n", kills, stops,
           uncommitted);
    return 0;
}
