#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "recording.h"

enum { MAX_THREADS = 2, MAX_WORKLOADS = 16, ROUNDS = 41, WARM_UP_CALLS = 2000 };

struct worker {
    pthread_t thread;
    unsigned index;
    const struct workload *workload;
    atomic_uint *arrived;
    unsigned expected; /* so many arrive before any starts */
    uint64_t elapsed_ns;
};

/* The second process. It lasts for all rounds, so that its segment is as warm as ours. */
static struct {
    pid_t pid;
    int socket;
    atomic_uint *arrived; /* in memory that both have */
} neighbour;

void pin_to_processor(unsigned index)
{
    cpu_set_t allowed;
    cpu_set_t chosen;

    bench_check(sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) >= 2,
                "there are two processors");
    CPU_ZERO(&chosen);
    for (int processor = 0; CPU_COUNT(&chosen) == 0; processor++) {
        if (CPU_ISSET(processor, &allowed) && index-- == 0)
            CPU_SET(processor, &chosen);
    }
    bench_check(sched_setaffinity(0, sizeof chosen, &chosen) == 0, "a thread can be pinned");
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    const struct workload *workload = worker->workload;

    pin_to_processor(worker->index);
    workload->loop(WARM_UP_CALLS);
    /* Spin: a thread that had to be woken would leave the other one running uncontended. */
    atomic_fetch_add(worker->arrived, 1);
    while (atomic_load(worker->arrived) < worker->expected)
        ;
    uint64_t start_ns = bench_now_ns();
    workload->loop(workload->count);
    worker->elapsed_ns = bench_now_ns() - start_ns;
    return NULL;
}

static void start_worker(struct worker *worker)
{
    bench_check(pthread_create(&worker->thread, NULL, work, worker) == 0, "a thread starts");
}

static uint64_t finish_worker(struct worker *worker)
{
    pthread_join(worker->thread, NULL);
    return worker->elapsed_ns;
}

/* Answers each workload that comes on the socket with the time that it took. */
static void serve_as_neighbour(int socket)
{
    struct workload workload;

    while (read(socket, &workload, sizeof workload) == sizeof workload) {
        struct worker worker = {
            .index = 1, .workload = &workload, .arrived = neighbour.arrived, .expected = 2};

        start_worker(&worker);

        uint64_t elapsed_ns = finish_worker(&worker);

        if (write(socket, &elapsed_ns, sizeof elapsed_ns) != sizeof elapsed_ns)
            _exit(2);
    }
    _exit(telem_status() == 0 ? 0 : 2);
}

static void start_neighbour(void)
{
    int ends[2];

    neighbour.arrived = mmap(NULL, sizeof *neighbour.arrived, PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    bench_check(neighbour.arrived != MAP_FAILED, "there is shared memory");
    bench_check(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0, "there is a socket pair");
    neighbour.pid = fork();
    bench_check(neighbour.pid >= 0, "the second process starts");
    if (neighbour.pid == 0) {
        close(ends[0]);
        serve_as_neighbour(ends[1]);
    }
    close(ends[1]);
    neighbour.socket = ends[0];
}

static void stop_neighbour(void)
{
    int status = -1;

    close(neighbour.socket);
    waitpid(neighbour.pid, &status, 0);
    bench_check(status == 0, "the second process has recorded");
    munmap(neighbour.arrived, sizeof *neighbour.arrived);
}

static double time_processes(struct workload *workload)
{
    struct worker worker = {.workload = workload, .arrived = neighbour.arrived, .expected = 2};
    uint64_t elapsed_ns = 0;

    atomic_store(neighbour.arrived, 0);
    bench_check(write(neighbour.socket, workload, sizeof *workload) == sizeof *workload,
                "the second process listens");
    start_worker(&worker);
    bench_check(read(neighbour.socket, &elapsed_ns, sizeof elapsed_ns) == sizeof elapsed_ns,
                "the second process answers");
    elapsed_ns += finish_worker(&worker);
    workload->calls += WARM_UP_CALLS + workload->count;
    return (double)elapsed_ns / (double)(2 * workload->count);
}

static double time_threads(struct workload *workload)
{
    struct worker workers[MAX_THREADS];
    atomic_uint arrived = 0;
    uint64_t elapsed_ns = 0;
    unsigned threads = workload->threads;

    for (unsigned i = 0; i < threads; i++) {
        workers[i] = (struct worker){
            .index = i, .workload = workload, .arrived = &arrived, .expected = threads};
        start_worker(&workers[i]);
    }
    for (unsigned i = 0; i < threads; i++) {
        elapsed_ns += finish_worker(&workers[i]);
        workload->calls += WARM_UP_CALLS + workload->count;
    }
    return (double)elapsed_ns / (double)(threads * workload->count);
}

double time_workload(void *workload)
{
    struct workload *timed = workload;

    return timed->threads == TWO_PROCESSES ? time_processes(timed) : time_threads(timed);
}

void measure_workloads(struct workload *workloads, size_t count)
{
    struct bench_case cases[MAX_WORKLOADS];
    bool needs_neighbour = false;

    bench_check(count <= MAX_WORKLOADS, "the workloads fit");
    for (size_t i = 0; i < count; i++) {
        cases[i] = (struct bench_case){workloads[i].name, time_workload, &workloads[i]};
        if (workloads[i].threads == TWO_PROCESSES)
            needs_neighbour = true;
    }
    if (needs_neighbour)
        start_neighbour();
    bench_measure(cases, count, "ns", ROUNDS);
    if (needs_neighbour)
        stop_neighbour();
}
