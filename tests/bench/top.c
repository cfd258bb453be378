/* A short-lived producer for top.py, with names that no other has. It exits, or is killed. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <telemetry/telemetry.h>

int main(int argc, char **argv)
{
    char name[32];

    snprintf(name, sizeof(name), "counter_of_%d", (int)getpid());
    for (uint64_t i = 0; i < 50; i++) {
        telem_value shape = {"n", i};
        TELEM_SPAN("step");

        telem_counter_add(telem_counter_register(name, NULL), 1);
        telem_gauge_set(telem_gauge_register("depth", NULL), (double)i);
        telem_kernel_launch_named(name, "f32", &shape, 1, NULL, 0, 1000 * i);
        usleep(1000);
    }
    if (argc > 1 && strcmp(argv[1], "kill") == 0)
        raise(SIGKILL);
    return telem_status() != 0;
}
