/*
 * One rank for hosts.py. It trains for a while, stays in the span `step > ARGUMENT`, prints a line,
 * and ends with its input.
 */
#include <stdio.h>
#include <stdlib.h>

#include <telemetry/telemetry.h>

enum { KERNELS = 300, STEPS = 200, NAME_BYTES = 128 };

/* Each launch takes its kernel's usual time, give or take a tenth. */
static void launch(unsigned first, unsigned end)
{
    for (unsigned number = first; number < end; number++) {
        uint64_t usual_ns = 2000 + 300 * (uint64_t)number;
        char name[NAME_BYTES];

        snprintf(name, sizeof(name), "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize%03ux128x64",
                 number);
        telem_kernel_launch_named(name, "bf16", &(telem_value){"grid", 128 + number}, 1, NULL, 0,
                                  usual_ns * (900 + (uint64_t)random() % 200) / 1000);
    }
}

static void run_phase(const char *name, unsigned first, unsigned end)
{
    telem_span span = telem_span_begin(telem_timer_register(name, NULL));

    launch(first, end);
    telem_span_end(&span);
}

static void run_step(void)
{
    TELEM_SPAN("step");
    run_phase("load_batch", 0, 0);
    run_phase("forward", 0, KERNELS / 3);
    run_phase("backward", KERNELS / 3, KERNELS - 1);
    run_phase("all_reduce", KERNELS - 1, KERNELS);
    telem_counter_add(telem_counter_register("tokens", NULL), 4096);
}

int main(int count, char **words)
{
    if (count != 2 || telem_status() != 0)
        return 1;
    for (int i = 0; i < STEPS; i++)
        run_step();
    telem_span_begin(telem_timer_register("step", NULL));
    telem_span_begin(telem_timer_register(words[1], NULL));
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return 0;
}
