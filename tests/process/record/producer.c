/* Records a little, prints "done", says its status on stderr, and ends as its argument says. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include <telemetry/records.h>

int main(int argc, char **argv)
{
    const char *ending = argc > 1 ? argv[1] : "";

    telem_counter_add(telem_counter_register("items", NULL), 5);
    telem_kernel_launch_named("copy", NULL, NULL, 0, NULL, 0, 10);
    {
        TELEM_SPAN("step");
    }
    telem_custom_record("note", NULL, 0,
                        strcmp(ending, "changed") == 0 ? TELEM_CHANGED : TELEM_OBSERVED);
    printf("done\n");
    fflush(stdout);
    fprintf(stderr, "%d", telem_status());
    if (strcmp(ending, "killed") == 0)
        raise(SIGKILL);
    if (strcmp(ending, "waits") == 0)
        getchar();
    return 3;
}
