/* Records what lines of "VERB NUMBER NAME" on stdin say, and answers each. ^A is a newline. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <telemetry/telemetry.h>

static void obey(const char *verb, uint64_t number, const char *name, telem_counter *busy)
{
    telem_value shape[] = {{"m", 64}, {"n", number}};

    if (strcmp(verb, "add") == 0)
        telem_counter_add(telem_counter_register(name, NULL), number);
    else if (strcmp(verb, "set") == 0)
        telem_gauge_set(telem_gauge_register(name, NULL), (double)number);
    else if (strcmp(verb, "time") == 0)
        telem_timer_record(telem_timer_register(name, NULL), number);
    else if (strcmp(verb, "launch") == 0)
        telem_kernel_launch_named(name, "f32", shape, 2, NULL, 0, number);
    else if (strcmp(verb, "begin") == 0)
        telem_span_begin(telem_timer_register(name, NULL));
    else if (strcmp(verb, "busy") == 0)
        *busy = telem_counter_register(name, NULL);
    else if (strcmp(verb, "rename") == 0)
        telem_init(name, NULL);
    else
        abort();
}

int main(int argc, char **argv)
{
    struct pollfd input = {.events = POLLIN};
    telem_counter busy = {0};
    char line[2 * TELEM_MAX_STRING];

    setvbuf(stdin, NULL, _IONBF, 0);
    if (telem_init(argc > 1 ? argv[1] : NULL, NULL) != 0)
        return 1;
    for (;;) {
        char *name;
        uint64_t number;

        puts("ready");
        fflush(stdout);
        while (poll(&input, 1, 10) == 0)
            telem_counter_add(busy, 1);
        if (!fgets(line, sizeof(line), stdin))
            return 0;
        line[strcspn(line, "\n")] = '\0';
        for (char *mark = strchr(line, 1); mark; mark = strchr(mark, 1))
            *mark = '\n';
        number = strtoull(line + strcspn(line, " "), &name, 10);
        line[strcspn(line, " ")] = '\0';
        obey(line, number, name + 1, &busy);
    }
}
