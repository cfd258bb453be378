/*
 * launches BATCHES LAUNCHES GRAPH_KERNELS: after each batch of launches and one graph, if it has
 * kernels, the program waits. Prints the nanoseconds of a batch, and what the process allocated
 * after the first tenth: the number of calls, and the KiB by which it grew.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "driver.h"

enum { KERNELS = 16 };

static _Atomic long allocations;

void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");

void *malloc(size_t size)
{
    allocations++;
    return libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    allocations++;
    return libc_calloc(nmemb, size);
}

static double now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static long resident_kib(void)
{
    FILE *file = fopen("/proc/self/statm", "r");
    char line[128];
    char *second;

    if (!file || !fgets(line, sizeof(line), file))
        abort();
    fclose(file);
    strtol(line, &second, 10);
    return strtol(second, NULL, 10) * getpagesize() / 1024;
}

static void run(long batches, long launches, unsigned graph_kernels)
{
    static char symbols[KERNELS][256];

    /* As long as PyTorch's. */
    for (int kernel = 0; kernel < KERNELS; kernel++)
        snprintf(symbols[kernel], sizeof(*symbols), "_Z200k%0199dv", kernel);
    while (batches--) {
        for (long launch = 0; launch < launches; launch++)
            driver_launch(symbols[launch % KERNELS], 1, 1);
        if (graph_kernels)
            driver_launch_graph(symbols[0], 1, graph_kernels);
        driver_synchronize();
    }
}

int main(int argc, char **argv)
{
    long sizes[3];
    long before_kib;
    long calls;
    double taken_ns;

    if (argc != 4)
        return 2;
    for (int index = 0; index < 3; index++)
        sizes[index] = strtol(argv[index + 1], NULL, 10);
    driver_init();
    run(sizes[0] / 10, sizes[1], (unsigned)sizes[2]);
    before_kib = resident_kib();
    allocations = 0;
    taken_ns = -now_ns();
    run(sizes[0], sizes[1], (unsigned)sizes[2]);
    taken_ns += now_ns();
    calls = allocations;
    printf("%.1f %ld %ld\n", taken_ns / (double)sizes[0], calls, resident_kib() - before_kib);
    return 0;
}
