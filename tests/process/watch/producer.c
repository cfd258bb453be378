/* Records what each line of its input says, and answers with an empty line. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <telemetry/telemetry.h>

static telem_span spans[8];
static size_t depth;

static void record(const char *verb, const char *name, uint64_t number)
{
    telem_metric_options by_span = TELEM_METRIC_OPTIONS_INIT;

    by_span.by_span = true;
    if (strcmp(verb, "begin") == 0)
        spans[depth++] = telem_span_begin(telem_timer_register(name, NULL));
    else if (strcmp(verb, "end") == 0)
        telem_span_end(&spans[--depth]);
    else if (strcmp(verb, "add") == 0)
        telem_counter_add(telem_counter_register(name, &by_span), number);
    else if (strcmp(verb, "set") == 0)
        telem_gauge_set(telem_gauge_register(name, NULL), (double)number);
    else if (strcmp(verb, "took") == 0)
        telem_timer_record(telem_timer_register(name, NULL), number);
    else if (strcmp(verb, "name") != 0 || telem_init(name, NULL) != 0)
        abort();
}

int main(void)
{
    char line[256];

    while (fgets(line, sizeof line, stdin)) {
        const char *verb = strtok(line, " \n");
        const char *name = strtok(NULL, " \n");
        const char *number = strtok(NULL, " \n");

        record(verb, name, number ? strtoull(number, NULL, 10) : 0);
        puts("");
        fflush(stdout);
    }
    return 0;
}
