#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "recording.h"

enum { MAX_THREADS = 2, MAX_WORKLOADS = 16, ROUNDS = 41, WARM_UP_CALLS = 2000 };

struct worker {
    pthread_t thread;
    unsigned index;
    const struct workload *workload;
    atomic_uint *arrived;
    uint64_t elapsed_ns;
};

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
    while (atomic_load(worker->arrived) < workload->threads)
        ;
    uint64_t start_ns = bench_now_ns();
    workload->loop(workload->count);
    worker->elapsed_ns = bench_now_ns() - start_ns;
    return NULL;
}

double time_workload(void *workload)
{
    struct workload *timed = workload;
    struct worker workers[MAX_THREADS];
    atomic_uint arrived = 0;
    uint64_t elapsed_ns = 0;
    bool in_turn = timed->threads == IN_TURN;
    unsigned threads = in_turn ? MAX_THREADS : timed->threads;

    for (unsigned i = 0; i < threads; i++) {
        workers[i] = (struct worker){.index = i, .workload = timed, .arrived = &arrived};
        bench_check(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0,
                    "a thread starts");
        if (in_turn)
            pthread_join(workers[i].thread, NULL);
    }
    for (unsigned i = 0; i < threads; i++) {
        if (!in_turn)
            pthread_join(workers[i].thread, NULL);
        elapsed_ns += workers[i].elapsed_ns;
        timed->calls += WARM_UP_CALLS + timed->count;
    }
    return (double)elapsed_ns / (double)(threads * timed->count);
}

void measure_workloads(struct workload *workloads, size_t count)
{
    struct bench_case cases[MAX_WORKLOADS];

    bench_check(count <= MAX_WORKLOADS, "the workloads fit");
    for (size_t i = 0; i < count; i++)
        cases[i] = (struct bench_case){workloads[i].name, time_workload, &workloads[i]};
    bench_measure(cases, count, "ns", ROUNDS);
}
