/*
 * A pre-fork server for ageing.py. For each number that it reads, so many workers record in turn.
 * Then it prints a line.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <telemetry/telemetry.h>

static void serve(uint64_t size)
{
    TELEM_SPAN("request");
    telem_counter_add(telem_counter_register("requests", NULL), 1);
    telem_kernel_launch_named("decode", "f16", &(telem_value){"n", size}, 1, NULL, 0, 1000 * size);
}

int main(void)
{
    char line[32];

    if (telem_status() != 0)
        return 1;
    while (fgets(line, sizeof(line), stdin)) {
        for (long left = strtol(line, NULL, 10); left > 0; left--) {
            if (fork() == 0) {
                serve((uint64_t)left % 16);
                exit(0);
            }
            wait(NULL);
        }
        puts("done");
        fflush(stdout);
    }
    return 0;
}
