/* Times the ten phases of a tensor compiler, for telem and for an observer of its own. */
#include <inttypes.h>
#include <stdio.h>

#include <telemetry/phase.h>

static const char *const phases[] = {
    "run_contract_pipeline",         "run_tensor_pipeline", "run_dispatch_pipeline",
    "run_memory_pipeline",           "run_kernel_pipeline", "run_target_pipeline",
    "plan_create_backend_artifacts", "compile_fragment",    "load_backend_artifacts",
    "import_launch_tuning",
};

static int print_phase(void *log, const char *phase, uint64_t elapsed_ns)
{
    return fprintf(log, "%-30s %10" PRIu64 " ns\n", phase, elapsed_ns) < 0 ? -EIO : 0;
}

/* Stands in for a pass over the program. */
static void run_pass(size_t size)
{
    for (volatile size_t node = 0; node < size * 10000; node++)
        continue;
}

static int compile(telem_observer observer)
{
    TELEM_SPAN("compile");
    for (size_t i = 0; i < sizeof phases / sizeof phases[0]; i++) {
        uint64_t start_ns = telem_phase_start(observer);

        run_pass(i + 1);

        int failure = telem_phase_record(observer, phases[i], start_ns);
        if (failure)
            return failure;
    }
    return 0;
}

int main(void)
{
    telem_observer observer = {stdout, print_phase};

    return compile(observer) == 0 ? 0 : 1;
}
