#include <stdio.h>
#include <string.h>

#include "recording.h"

#ifdef __x86_64__
#define CYCLE_COUNTER "tsc\n"
#define READ_CYCLES() __asm__ volatile("rdtsc" ::: "rax", "rdx")
#else
#define CYCLE_COUNTER "none"
#define READ_CYCLES() bench_now_ns()
#endif

static bool kernel_uses_cycles;

__attribute__((constructor)) static void find_clock_source(void)
{
    FILE *file = fopen("/sys/devices/system/clocksource/clocksource0/current_clocksource", "r");
    char name[32];

    if (file) {
        kernel_uses_cycles = fgets(name, sizeof name, file) && strcmp(name, CYCLE_COUNTER) == 0;
        fclose(file);
    }
}

void loop_clock_read(uint64_t count)
{
    if (kernel_uses_cycles) {
        REPEAT (i, count)
            READ_CYCLES();
    } else {
        REPEAT (i, count)
            bench_now_ns();
    }
}

void loop_two_clock_reads(uint64_t count)
{
    loop_clock_read(2 * count);
}
