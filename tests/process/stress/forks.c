/*
 * forks FORKS: forks, with fork() and _Fork() in turn, while threads start, register, record and
 * exit. No child may hang, each must count from zero, and the parent must lose and gain nothing.
 */
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include <telemetry/telemetry.h>

#include "stress.h"

/* A new parent now and then, so that forks meet start-up and new names again and again. */
enum { FORKS_A_PARENT = 20, BURST = 4, NAMES_A_THREAD = 8, NAMES = 400, CHILD_AMOUNT = 500 };
enum { ALLOCATIONS = 2000, UNCACHED_BYTES = 5000 };

static atomic_bool over;
static atomic_uint threads;
static _Atomic uint32_t inherited_id;

static void record(uint64_t amount)
{
    TELEM_SPAN("span");
    telem_counter counter = {inherited_id};

    if (!counter.id)
        inherited_id = (counter = telem_counter_register("total", NULL)).id;
    telem_counter_add(counter, amount);
    telem_kernel_launch_named("kernel", NULL, NULL, 0, NULL, 0, amount);
}

static void register_names(unsigned first)
{
    char name[32];

    for (unsigned number = first; number < first + NAMES_A_THREAD; number++) {
        snprintf(name, sizeof(name), "name %u", number % NAMES);
        telem_counter_add(telem_counter_register(name, NULL), 1);
    }
}

static void *live_briefly(void *unused)
{
    register_names(threads++ * NAMES_A_THREAD);
    record(1);
    return unused;
}

static void *churn(void *unused)
{
    while (!over) {
        pthread_t thread;

        for (int i = 0; i < ALLOCATIONS; i++) {
            void *volatile memory = malloc(UNCACHED_BYTES);

            free(memory);
        }
        REQUIRE(pthread_create(&thread, NULL, live_briefly, NULL) == 0);
        pthread_join(thread, NULL);
    }
    return unused;
}

/* It registers the names that another thread was at when it was forked. */
static _Noreturn void be_child(void)
{
    alarm(HANG_SECONDS);
    register_names(threads ? (threads - 1) * NAMES_A_THREAD : 0);
    record(CHILD_AMOUNT);
    _exit(telem_status() != 0);
}

static void require_totals(pid_t pid, uint64_t total, uint64_t records)
{
    telem_reader *reader = stress_attach(pid);
    telem_snapshot *snapshot = telem_snapshot_take(reader, NULL, 0, &stress_error);
    const telem_metric *metric;
    uint64_t counted = 0;

    REQUIRE(snapshot && telem_snapshot_summary(snapshot)->error_count == 0);
    REQUIRE(stress_counter(snapshot, "total") == total);
    for (size_t i = 0; (metric = telem_snapshot_metric(snapshot, i)); i++) {
        if (metric->kind == TELEM_KIND_COUNTER)
            counted += metric->value;
        else
            REQUIRE(metric->count == records);
    }
    REQUIRE(counted == total + records * NAMES_A_THREAD);
    REQUIRE(unlink(telem_snapshot_process(snapshot, 0)->path) == 0);
    telem_snapshot_free(snapshot);
    telem_reader_close(reader);
}

static void await_success(pid_t pid)
{
    int status;

    REQUIRE(waitpid(pid, &status, 0) == pid);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        fprintf(stderr, "process %d hung\n", (int)pid);
    REQUIRE(status == 0);
}

static void fork_a_burst(unsigned number)
{
    pid_t children[BURST];

    for (unsigned i = 0; i < BURST; i++) {
        children[i] = (number + i) % 2 ? _Fork() : fork();
        REQUIRE(children[i] >= 0);
        if (!children[i])
            be_child();
    }
    for (unsigned i = 0; i < BURST; i++) {
        await_success(children[i]);
        require_totals(children[i], CHILD_AMOUNT, 1);
    }
}

static _Noreturn void be_parent(unsigned number)
{
    pthread_t churner;

    alarm(2 * HANG_SECONDS);
    REQUIRE(pthread_create(&churner, NULL, churn, NULL) == 0);
    usleep(number % 16 * 25);
    for (unsigned burst = 0; burst < FORKS_A_PARENT / BURST; burst++) {
        fork_a_burst(number + burst);
        /* From here on the forking thread has a lane of its own. */
        if (burst == 1)
            live_briefly(NULL);
    }
    over = true;
    pthread_join(churner, NULL);
    require_totals(getpid(), threads, threads);
    _exit(0);
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);

    unsigned parents = (unsigned)atoi(argv[1]) / FORKS_A_PARENT;

    /* A _Fork() may then leave the child's malloc() locked for good. */
    mallopt(M_ARENA_MAX, 1);
    for (unsigned number = 0; number < parents; number++) {
        pid_t parent = stress_fork();

        if (!parent)
            be_parent(number);
        await_success(parent);
    }
    printf("%u forks\n", parents * FORKS_A_PARENT);
    return 0;
}
